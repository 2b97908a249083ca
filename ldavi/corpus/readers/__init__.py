"""One reader per format. Each turns a file into a `Source`, which streams its documents."""
