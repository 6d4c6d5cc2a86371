"""A matrix for people and for CI: the terminal, Markdown, JUnit XML and HTML."""
