project = "opdocgen"
extensions = ["myst_parser", "sphinx_click", "opdocgen.sphinx"]
exclude_patterns = ["_build", "example", "library/*", "operators"]
html_theme = "furo"
html_title = "opdocgen"
html_show_copyright = False
myst_heading_anchors = 2
# Options start with two hyphens, which must not become a dash.
smartquotes = False
