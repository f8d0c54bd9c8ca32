"""Rule files: formats written as YAML patterns, which carry their own proof. docs/add-a-format.md is their manual."""
