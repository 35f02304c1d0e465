"""Sizes past which input is refused. docs/limits.md compares them with real use."""

MEBIBYTE = 1024 * 1024

JSON_BYTES = 128 * MEBIBYTE
YAML_BYTES = 16 * MEBIBYTE
TOML_BYTES = MEBIBYTE
FOLDER_BYTES = 128 * MEBIBYTE  # all typed files of a folder, or all notes with their images
FOLDER_FILES = 20_000
NOTE_BYTES = MEBIBYTE
IMAGE_BYTES = 16 * MEBIBYTE
MODEL_BYTES = 2048 * MEBIBYTE  # protobuf's own limit
YAML_VALUES = 1_000_000  # counted with every alias expanded, as YAML_BYTES is
NESTING = 32
SUBGRAPH_NESTING = 24
TYPE_NESTING = 16
TEXT_CHARACTERS = 100_000
NAME_CHARACTERS = 256
MEMBERS = 1000  # attributes, inputs, outputs or type constraints of one operator
SUPPORT_OPSETS = 1000  # rows of counts on a support page
WALKER_SECONDS = 60
SESSION_SECONDS = 300  # to load one model in one release
PREPACKED_VALUES = 50_000_000  # of external weights, past which a session is kept from reading them
KERNEL_COMPARISON_STEPS = 20_000_000  # for one version of one operator
CACHE_BYTES = 48 * MEBIBYTE  # without the downloaded releases
RELEASES_BYTES = 2048 * MEBIBYTE  # the releases that are kept installed for sessions
FAULTS = 50
"""How many mistakes are named at once."""
