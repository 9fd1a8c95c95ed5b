"""The default tagger: acoustic units joined with views of timbre, rhythm and harmony."""
