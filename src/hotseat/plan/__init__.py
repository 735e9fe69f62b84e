"""What changes, and why: one flat graph of a stack, compared with what stands, and placed.

Planning is pure. It is handed the files, the records and a catalogue of the cloud's things, and
calls no cloud and no store.
"""
