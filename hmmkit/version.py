"""The release's number. It stands in the source, since package metadata is slow to read."""

VERSION = "0.1.0"
