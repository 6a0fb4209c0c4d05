"""A model that answers as a test tells it to, and keeps what it was asked."""


class Scripted:
    def __init__(self, summary="They talked.", facts=""):
        self.summary, self.facts = summary, facts
        self.summary_prompts, self.fact_prompts = [], []

    def __call__(self, messages):
        for_facts = "JSON" in messages[0]["content"]
        prompt = "\n".join(message["content"] for message in messages)
        (self.fact_prompts if for_facts else self.summary_prompts).append(prompt)
        answer = self.facts if for_facts else self.summary
        if isinstance(answer, Exception):
            raise answer
        return answer(prompt) if callable(answer) else answer

    @property
    def calls(self):
        return len(self.summary_prompts) + len(self.fact_prompts)
