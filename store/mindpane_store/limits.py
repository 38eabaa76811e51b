"""Sizes beyond which input is refused, so that one odd file cannot exhaust memory."""

MEBIBYTE = 1 << 20

MAX_FILE_BYTES = 256 * MEBIBYTE
MAX_LINE_BYTES = 64 * MEBIBYTE
MAX_NESTING = 128
MAX_NAME_BYTES = 200

# Looking for other agents' instructions: in one file, one walk, and what one agent loads.
MAX_INSTRUCTION_BYTES = 4 * MEBIBYTE
MAX_DEPTH = 8
MAX_FOLDERS = 20_000
MAX_IMPORTS = 1000
