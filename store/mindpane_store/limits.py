"""Sizes beyond which input is refused, so that one odd file cannot exhaust memory."""

MEBIBYTE = 1 << 20

MAX_FILE_BYTES = 256 * MEBIBYTE
MAX_LINE_BYTES = 64 * MEBIBYTE
MAX_NESTING = 128
MAX_NAME_BYTES = 200
# The JSON5 parser is pure Python and hundreds of times slower than the JSON one.
MAX_JSON5_BYTES = 32 * 1024
