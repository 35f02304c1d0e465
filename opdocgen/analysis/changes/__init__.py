"""What changed between two versions, opsets or releases. Finding a change and wording it are separate steps."""
