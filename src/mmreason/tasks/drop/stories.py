"""The generator's three kinds of passage. Each gives its text, and every question that it can ask about it."""

from collections.abc import Iterable, Iterator, Sequence
from datetime import date, timedelta
from decimal import Decimal
from random import Random
from typing import Any, NamedTuple

from mmreason.tasks.drop.quantities import MONTHS

Question = tuple[str, dict[str, Any]]
Story = tuple[str, Iterator[Question]]

_FIRST_NAMES = "Adam Ben Carl Drew Eli Frank Greg Hank Ivan Josh Kyle Luke Matt Nate Omar Phil Rob Sam Tony Wes".split()
_SURNAMES = (
    "Abbott Baker Carter Dawson Ellis Foster Grant Hayes Irving Jordan Keller Lawson Mercer Nolan Osborne Porter Quinn "
    "Reyes Sutton Turner Upton Vance Walker Young Brooks Coleman Dixon Fleming Graves Holt Marsh Norris Payne Ramsey"
).split()
_TEAMS = "Bears Bills Browns Chiefs Colts Eagles Falcons Giants Jets Lions Packers Rams Ravens Saints Titans".split()
_PLACES = "Aldor Brenna Corvin Dunmore Elsing Falkirk Gerona Halden Istra Karsk Lorne Mirova Narva Orsha Pavia".split()
_GROUPS = "German Irish English Italian Polish French Dutch Swedish Norwegian Scottish Danish Czech Greek".split()
_EVENTS = ["Battle of", "Siege of", "Treaty of", "Council of", "capture of", "revolt in", "march on", "fire of"]
_QUARTERS = ["first", "second", "third", "fourth"]
_PLAYS = {
    "field goal": [
        "kicker {who} got a {yards}-yard field goal",
        "{who} nailed a {yards}-yard field goal",
        "{who} kicked a field goal from {yards} yards",
        "{who} made a {yards}-yard field goal",
    ],
    "touchdown run": [
        "running back {who} got a {yards}-yard touchdown run",
        "RB {who} scored on a {yards}-yard TD run",
        "{who} ran {yards} yards for a touchdown",
    ],
    "touchdown pass": [
        "quarterback {passer} completed a {yards}-yard touchdown pass to wide receiver {who}",
        "QB {passer} threw a {yards}-yard TD pass to WR {who}",
        "{who} caught a {yards}-yard touchdown pass from {passer}",
        "{passer} found {who} on a {yards}-yard TD pass",
    ],
}


class Play(NamedTuple):
    kind: str
    team: str
    who: str
    passer: str
    yards: int
    quarter: int


def football(random: Random) -> Story:
    teams = random.sample(_TEAMS, 2)
    names = [f"{random.choice(_FIRST_NAMES)} {surname}" for surname in random.sample(_SURNAMES, 12)]
    plays = []
    for quarter in sorted(random.choices(range(4), k=random.randint(4, 9))):
        side, kind = random.randrange(2), random.choice(list(_PLAYS))
        passer, kicker, *others = names[side::2]
        who = kicker if kind == "field goal" else random.choice(others[:2] if kind == "touchdown run" else others[2:])
        yards = random.randint(18, 56) if kind == "field goal" else 1 + int(80 * random.random() ** 2.5)
        plays.append(Play(kind, teams[side], who, passer, yards, quarter))
    sentences = [f"The {teams[0]} hosted the {teams[1]} in Week {random.randint(1, 17)}."]
    for before, play in zip([None, *plays], plays, strict=False):
        event = random.choice(_PLAYS[play.kind]).format(**play._asdict())
        verb = random.choice(["scored as", "struck when", "added points as", "went on as"])
        if before is None or before.quarter != play.quarter:
            sentences.append(f"In the {_QUARTERS[play.quarter]} quarter, the {play.team} {verb} {event}.")
        else:
            sentences.append(f"The {play.team} {verb if before.team == play.team else 'answered as'} {event}.")
    points = {team: sum(3 if p.kind == "field goal" else 7 for p in plays if p.team == team) for team in teams}
    winner, loser = sorted(teams, key=lambda team: -points[team])
    result = "won" if points[winner] > points[loser] else "tied"
    sentences.append(f"The {winner} {result} {points[winner]}-{points[loser]}.")
    return " ".join(sentences), _about_game(random, plays, points)


def census(random: Random) -> Story:
    groups = random.sample(_GROUPS, random.randint(3, 6))
    shares = [Decimal(tenths) / 10 for tenths in random.sample(range(5, 1000 // len(groups)), len(groups))]
    families, households, people = sorted(random.sample(range(2000, 90000), 3))
    listed = [f"{share}% {random.choice(['', 'were '])}{group}" for share, group in zip(shares, groups, strict=True)]
    passage = (
        f"As of the census of {random.choice([1990, 2000, 2010])}, there were {people:,} people, {households:,} "
        f"households, and {families:,} families in {random.choice(_PLACES)}. "
        f"By ancestry, {', '.join(listed[:-1])} and {listed[-1]}."
    )
    sizes = {"people": people, "households": households, "families": families}
    return passage, _about_census(random, dict(zip(groups, shares, strict=True)), sizes)


def chronicle(random: Random) -> Story:
    when, events = date(random.randint(1100, 1950), 1, 1), {}
    for place in random.sample(_PLACES, random.randint(3, 6)):
        when += timedelta(random.randint(3, random.choice([25, 200, 4000, 4000])))
        events[f"{random.choice(_EVENTS)} {place}"] = when
    patterns = ["The {} took place on {}.", "On {1}, the {0} began.", "The {} is dated to {}."]
    order = random.choice(["{0.day} {1} {0.year}", "{1} {0.day}, {0.year}"])
    sentences = [
        random.choice(patterns).format(event, order.format(day, _month(day)))
        for event, day in random.sample(list(events.items()), len(events))
    ]
    return " ".join(sentences), _about_chronicle(random, events)


def _about_game(random: Random, plays: list[Play], points: dict[str, int]) -> Iterator[Question]:
    (team, scored), (other, allowed) = random.sample(list(points.items()), 2)
    yield f"How many points did the {team} score?", _number(scored)
    yield "How many total points were scored in the game?", _number(scored + allowed)
    yield f"Which team scored first, the {team} or the {other}?", _spans([plays[0].team])
    if scored != allowed:
        yield "How many points was the game won by?", _number(abs(scored - allowed))
        yield "Which team won the game?", _spans([team if scored > allowed else other])
    for kind in ["touchdown", *_PLAYS]:
        if chosen := [play for play in plays if play.kind.startswith(kind)]:
            yield from _about_plays(random, kind, chosen)


def _about_plays(random: Random, kind: str, plays: Sequence[Play]) -> Iterator[Question]:
    many = f"{kind}es" if kind.endswith("s") else f"{kind}s"
    verb = {"field goal": "kick", "touchdown pass": "catch"}.get(kind, "score")
    did = {"kick": "kicked", "catch": "caught", "score": "scored"}[verb]
    quarter, half, limit, one = (
        random.randrange(4),
        random.randrange(2),
        random.choice([10, 20, 30, 40]),
        random.choice(plays),
    )
    yield f"How many {many} were {random.choice(['scored', 'there'])} in the game?", _number(len(plays))
    in_quarter, in_half = (sum(p.quarter // size == n for p in plays) for size, n in [(1, quarter), (2, half)])
    yield f"How many {many} were scored in the {_QUARTERS[quarter]} quarter?", _number(in_quarter)
    yield f"How many {many} were scored in the {_QUARTERS[half]} half?", _number(in_half)
    yield f"How many {many} did {one.who} {verb}?", _number(sum(play.who == one.who for play in plays))
    if random.random() < 0.5:
        yield f"How many {many} were longer than {limit} yards?", _number(sum(p.yards > limit for p in plays))
    else:
        yield f"How many {many} were shorter than {limit} yards?", _number(sum(p.yards < limit for p in plays))
    yield f"Which players {did} {many}?", _spans(play.who for play in plays)
    order, play = random.choice([("first", plays[0]), ("last", plays[-1])])
    yield f"Who {did} the {order} {kind} of the game?", _spans([play.who])
    lengths = sorted(play.yards for play in plays)
    if len(set(lengths)) == len(lengths) > 1:
        extreme, yards = random.choice([("longest", lengths[-1]), ("shortest", lengths[0])])
        play = next(play for play in plays if play.yards == yards)
        yield f"How many yards was the {extreme} {kind}?", _number(yards)
        yield f"Who {did} the {extreme} {kind}?", _spans([play.who])
        yield f"How many yards longer was the longest {kind} than the shortest?", _number(lengths[-1] - lengths[0])
        if kind == "touchdown pass":
            yield f"Who threw the {extreme} {kind}?", _spans([play.passer])
        if len(lengths) > 2:
            yield f"How many yards was the second longest {kind}?", _number(lengths[-2])
        if len(lengths) <= 3:
            yield f"How many total yards were all the {many}?", _number(sum(lengths))


def _about_census(random: Random, shares: dict[str, Decimal], sizes: dict[str, int]) -> Iterator[Question]:
    for _ in range(2):
        a, b = random.sample(list(shares), 2)
        larger, smaller = sorted([a, b], key=lambda group: -shares[group])
        yield f"How many percent were not {a}?", _number(100 - shares[a])
        yield f"How many percent were either {a} or {b}?", _number(shares[a] + shares[b])
        yield f"How many percent more were {larger} than {smaller}?", _number(shares[larger] - shares[smaller])
        word, group = random.choice([("larger", larger), ("smaller", smaller)])
        yield f"Which group is {word}: {a} or {b}?", _spans([group])
    ranked = sorted(shares, key=shares.__getitem__)
    word, group = random.choice([("largest", ranked[-1]), ("smallest", ranked[0]), ("second largest", ranked[-2])])
    yield f"Which ancestry was the {word}?", _spans([group])
    limit = int(shares[ranked[-2]] - Decimal("0.1"))
    yield f"Which groups were each more than {limit}% of the people?", _spans(g for g in shares if shares[g] > limit)
    yield "How many ancestries are listed?", _number(len(shares))
    more, fewer = sorted(random.sample(list(sizes), 2), key=lambda name: -sizes[name])
    yield f"How many more {more} were there than {fewer}?", _number(sizes[more] - sizes[fewer])


def _about_chronicle(random: Random, events: dict[str, date]) -> Iterator[Question]:
    for _ in range(4):
        a, b = random.sample(list(events), 2)
        earlier, later = sorted([a, b], key=events.__getitem__)
        word, event = random.choice([("first", earlier), ("last", later), ("second", later)])
        yield f"Which happened {word}, the {a} or the {b}?", _spans([event])
        start, end = events[earlier], events[later]
        months = 12 * (end.year - start.year) + end.month - start.month
        unit, amount = (
            ("years", end.year - start.year)
            if months > 18
            else ("months", months)
            if months > 2
            else ("days", (end - start).days)
        )
        yield f"How many {unit} after the {earlier} was the {later}?", _number(amount)
        yield (
            f"When was the {a}?",
            {"strings": [f"{events[a].day} {_month(events[a])} {events[a].year}"], "type": "date"},
        )


def _month(day: date) -> str:
    return MONTHS[day.month - 1].title()


def _number(value: int | Decimal) -> dict[str, Any]:
    return {"strings": [str(value)], "type": "number"}


def _spans(strings: Iterable[str]) -> dict[str, Any]:
    distinct = list(dict.fromkeys(strings))
    return {"strings": distinct, "type": "span" if len(distinct) == 1 else "spans"}
