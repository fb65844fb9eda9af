"""The native file: one model in one ``.npz``. docs/file-format.md describes it."""
