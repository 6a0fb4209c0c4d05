"""How a cold process starts without reading the records of all of a user's conversations.

Now and then a job stores a `Checkpoint`, which sums up the conversations as of one revision. A cold process
reads that, and the records written since. Those conversations are *active*: change feeds report them. All
others are *settled*. Their records are read one by one if asked for, and the checkpoint answers what is
asked of them all: their order, when one expires, which are forks or isolated, and where a job has work left.

A checkpoint is derived data. Without one, all records are read and all conversations are active.
"""
