"""Generated passages with questions of every answer type: football games, censuses and chronicles."""

from collections.abc import Iterator
from random import Random

from mmreason.data.examples import Example
from mmreason.tasks.drop.stories import Question, census, chronicle, football

QUESTIONS_PER_PASSAGE = 10


def generate(count: int, seed: str) -> list[Example]:
    random, examples = Random(f"drop {seed}"), list[Example]()
    while len(examples) < count:
        examples += generate_passage(random, min(QUESTIONS_PER_PASSAGE, count - len(examples)), len(examples))
    return examples


def generate_passage(random: Random, count: int, first_id: int = 0) -> list[Example]:
    """Up to `count` different questions on one new passage."""
    passage, questions = random.choice([football, football, census, chronicle])(random)
    return [
        Example(f"generated_{first_id + i}", {"passage": passage, "question": text}, {"answers": [answer]})
        for i, (text, answer) in enumerate(_sample(random, questions, count))
    ]


def _sample(random: Random, questions: Iterator[Question], count: int) -> list[Question]:
    distinct = list(dict(questions).items())
    return random.sample(distinct, min(count, len(distinct)))
