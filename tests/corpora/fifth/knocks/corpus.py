from soundscape_gen.corpora.corpus import Prompt, Task
from soundscape_gen.corpora.questions import Question, QuestionCorpus
from soundscape_gen.formats.records import read_records
from soundscape_gen.scoring.tally import Grade


class Knocks(QuestionCorpus):
    name = "knocks"
    task = Task("id", Prompt("knocks/1", "Count the knocks."))

    @classmethod
    def _read(cls, location, on_fault):
        rows = read_records(location.path("knocks.jsonl"), on_fault)
        items = (
            Question(
                id=row["id"],
                question="How many knocks?",
                reference_answer=str(row["knocks"]),
                audio_name=row["audio"],
                where=where,
                extra={},
            )
            for where, row in rows
        )
        return cls(location, tuple(items))

    def _asked(self, item):
        return ""

    def _grade(self, item, answer, scoring, log):
        text = answer and answer.given
        return Grade.of_choice(item, text, text, item.reference_answer)

    def _guesses(self):
        return {"one knock": {item.id: "1" for item in self}}
