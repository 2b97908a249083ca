"""Sizes past which input is refused. All are far above real use; docs/input.md lists them."""

MAX_WORDS = 10_000_000
MAX_WORD_LENGTH = 1000  # a longer run of letters is dropped, like a number
MAX_COUNT = 10**15  # below 2^53, so that whole counts stay exact as floats
MAX_DOCS = 2**31 - 1
MAX_EMPTY_DOCS = 10_000_000  # that a header or a document id may imply, beyond one per entry
MAX_LINE = 100_000_000  # characters in a line, a cell, a JSON record or a file that is a document
MAX_NESTING = 100
MAX_EXPANSION = 200  # decompressed size over stored size, once past FREE_EXPANSION
FREE_EXPANSION = 128 * 2**20
MAX_SHEET_CELLS = 100_000_000
