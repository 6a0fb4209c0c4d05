"""A model that answers as a test tells it to, and keeps what it was asked."""


class Scripted:
    def __init__(self, summary="They talked.", facts="", note="A note."):
        self.summary, self.facts = summary, facts
        self.note, self.note_prompts = note, []
        self.summary_prompts, self.fact_prompts = [], []

    def __call__(self, messages):
        for_facts = "JSON" in messages[0]["content"]
        prompt = "\n".join(message["content"] for message in messages)
        if for_facts:
            prompts, answer = self.fact_prompts, self.facts
        elif "write the note" in messages[0]["content"]:
            prompts, answer = self.note_prompts, self.note
        else:
            prompts, answer = self.summary_prompts, self.summary
        prompts.append(prompt)
        if isinstance(answer, Exception):
            raise answer
        return answer(prompt) if callable(answer) else answer

    @property
    def calls(self):
        return len(self.summary_prompts) + len(self.fact_prompts) + len(self.note_prompts)
