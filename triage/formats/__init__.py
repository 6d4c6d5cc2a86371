"""What users give us and what we give back: inputs and bundles."""

# The `schema` field of every JSON document. Fields are only ever added under one number.
JSON_SCHEMA = 1
