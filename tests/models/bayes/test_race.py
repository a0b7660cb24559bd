"""The choice between a crew of threads and one alone, with durations that the test supplies."""

from genofit.models.bayes.race import Race

WAYS = CREW, ALONE = 16, 1


def spent(race, visits, seconds):
    total = 0
    for _ in range(visits):
        way = race.choose(WAYS)
        race.record(way, seconds[way])
        total += seconds[way]
    return total


def test_trying_the_slower_way_costs_little_however_slow_it_is():
    assert spent(Race(), 10_000, {CREW: 1, ALONE: 16}) < 1.03 * 10_000


def test_the_choice_follows_the_load():
    race = Race()
    for seconds in ({CREW: 1, ALONE: 2}, {CREW: 4, ALONE: 2}, {CREW: 1, ALONE: 2}):
        assert spent(race, 3000, seconds) < 1.1 * 3000 * min(seconds.values())


def test_a_first_visit_that_compiles_is_not_held_against_the_crew():
    race = Race()
    spent(race, 1, {CREW: 1000, ALONE: 1000})
    assert spent(race, 200, {CREW: 1, ALONE: 2}) < 1.05 * 200
