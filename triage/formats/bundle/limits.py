"""What GitHub takes."""

ISSUE_CHARACTERS = 65_536
ATTACHMENT_BYTES = 25_000_000
GIST_FILE_BYTES = 1_000_000
GIST_FILES = 300
# Longer links are refused, and this leaves room for the redirect to the login page.
URL_CHARACTERS = 4_000
