"""Choosing what a model is sent. Pure: nothing here reads or writes a store.

`budgeting.build_prefix` takes `ContextInputs` and a `Policy`, and shares the budget among the parts. Its
`ContextPrefix`, completed with the running turn's tool calls, is the `Context` that the caller gets.
`fitting.fit` does the same for a plain list of messages. Both note every decision in a `trace`.
"""
