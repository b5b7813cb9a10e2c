"""What the runner does about pictures, for a suite that does nothing about them itself."""

import dataclasses
import itertools

import pytest
from msgspec.structs import replace

from lvwb_tui import media
from lvwb_tui.analysis.compare.comparison import compare
from lvwb_tui.analysis.loaded_run import load_run
from lvwb_tui.analysis.race.runner import race_study
from lvwb_tui.analysis.sweep.runner import sweep_study
from lvwb_tui.exchange import Decide, Generate, Media, Message, Question, media_of, with_media
from lvwb_tui.fingerprint import fingerprint
from lvwb_tui.plan import Plan
from lvwb_tui.progress import no_progress
from lvwb_tui.run.attempts import reply_key, restrict_to_engines
from lvwb_tui.run.eta import Eta
from lvwb_tui.run.events import RunFailed
from lvwb_tui.run.plans import load_workload
from lvwb_tui.run.preview import preview
from lvwb_tui.run.resuming import find_unfinished
from lvwb_tui.run.runner import Run
from lvwb_tui.store.leaderboard import rankings
from lvwb_tui.store.results import scan_results
from tests.support import seen_suite
from tests.support.scripted import Script, ScriptedEngine, finish, interrupt, said, seeing
from tests.support.seen_suite import look

pytestmark = pytest.mark.usefixtures("seen_suite")

BOTH = Plan(model="tiny", suite="seen")
SEEN = replace(BOTH, tracks=("seen",))
BLIND = "it cannot see pictures"


def run(plan, **script):
    return load_run(finish(plan, seeing(respond=look, **script)).path)


def boards(loaded):
    return {name: track.board for name, track in loaded.result.tracks.items()}


def asking(sha256):
    return Generate((Message("user", "What is it?", (Media("image", sha256, "png"),)),), 8)


def test_only_the_key_of_a_request_with_media_holds_the_media_identity():
    text = Generate((Message("user", "What is it?"),), 8)
    assert reply_key("engine", text, "projector") == fingerprint("engine", text, length=32)
    assert len({reply_key("engine", asking(sha), seen) for sha in "ab" for seen in "pq"}) == 4


def test_two_pictures_under_one_text_get_their_own_replies_also_from_the_journal():
    for reused in (0, 12):
        loaded = run(SEEN)
        track = loaded.result.tracks["seen"]
        assert (track.accuracy, track.reused, track.with_media) == (1, reused, 12)
        for prediction in loaded.predictions:
            (shown,) = prediction.media
            assert f"n{media.stored_picture(shown).getpixel((0, 0))[0]}" == prediction.id
    assert loaded.result.model.projector == "mmproj.gguf"


def test_a_model_that_cannot_see_is_sent_no_picture_and_keeps_its_replies_once_it_can():
    blind = finish(BOTH, Script(look)).result
    assert list(blind.tracks) == ["seen@text"]
    assert set(blind.not_applicable.values()) == {BLIND}
    assert {name: t.reused for name, t in run(BOTH).result.tracks.items()} == {
        "seen": 0,
        "seen@text": 12,
    }


def test_a_picture_in_a_later_round_fails_its_item_on_a_model_that_cannot_see(monkeypatch):
    usual = seen_suite.attempt

    def later(track, config, level):
        yield [Generate((Message("user", "Ready?"),), 8)]
        return (yield from usual(track if level else "seen", config, level))

    monkeypatch.setattr(seen_suite, "attempt", later)
    loaded = load_run(finish(replace(BOTH, tracks=("seen@text",)), Script(look)).path)
    errors = [(p.id, p.error) for p in loaded.predictions if p.error]
    assert errors == [("n0", f"The model was not asked: {BLIND}.")] * 2


def test_fallbacks_are_cut_like_their_track_and_a_namesake_in_another_set_stays():
    pictures, texts = load_workload(BOTH, no_progress).tracks
    mixed = dataclasses.replace(texts, tasks=(pictures.tasks[0], *texts.tasks[1:]))
    blind = ScriptedEngine(Script(), "").info
    cut, unfit = restrict_to_engines(dataclasses.replace(mixed, fallbacks=(mixed,)), [blind])
    assert unfit == {"n0": BLIND}
    assert [variant.tasks for variant in cut.variants()] == [texts.tasks[1:]] * 2


@pytest.mark.parametrize(
    ("option", "title", "accuracy"),
    [
        ({"image_tokens": 64}, "64 tokens a picture", 1),
        ({"blank_pictures": True}, "blank pictures", 0),
    ],
)
def test_a_picture_option_moves_only_the_track_with_pictures(option, title, accuracy):
    usual, changed = run(BOTH), run(replace(BOTH, **option))
    assert boards(changed)["seen@text"] == boards(usual)["seen@text"]
    assert boards(changed)["seen"].id != boards(usual)["seen"].id
    assert boards(changed)["seen"].title == f"levels · {title}"
    tracks = changed.result.tracks
    assert (tracks["seen"].accuracy, tracks["seen"].reused, tracks["seen@text"].reused) == (
        accuracy,
        0,
        12,
    )
    assert option.items() <= changed.result.settings.items()
    assert changed.result.format_version == usual.result.format_version


def test_a_blank_picture_has_the_size_of_the_one_that_it_replaces():
    for prediction in run(replace(SEEN, blank_pictures=True)).predictions:
        shown = media.stored_picture(prediction.media[0])
        assert shown.size == (4, 2 + int(prediction.id[1:]) % 2)
        assert [colour for _, colour in shown.getcolors()] == [(128, 128, 128)]


def test_every_place_that_holds_media_is_changed():
    old, new = Media("image", "a", "png"), Media("image", "b", "png")
    question = Question("q", "choice", "", None, (Message("user", "", (old,)),), ("A",))
    assert media_of(with_media(Decide("", (question,), media=(old,)), lambda _: new)) == [new]


def test_a_picture_option_without_pictures_is_pointed_out_and_not_recorded():
    plan = replace(BOTH, tracks=("seen@text",), blank_pictures=True)
    workload = load_workload(plan, no_progress)
    assert workload.notices == ("No question has a picture, so --blank-pictures changes nothing.",)
    assert "blank_pictures" not in workload.settings


def test_another_projector_is_asked_again_noted_by_compare_and_ranked_beside_the_first(home):
    a, b = run(BOTH), run(replace(BOTH, mmproj="q8.gguf"))
    assert b.result.tracks["seen"].reused == 0
    (note,) = compare(a, b).notes
    assert "different projectors" in note
    assert "q8.gguf" in note
    found = rankings(scan_results(home / "results")[0])
    titles = {r.track: {r.title_of(row.entry) for row in r.rows} for r in found}
    assert (len(titles["seen"]), len(titles["seen@text"])) == (2, 1)


def test_questions_about_one_picture_are_asked_together():
    asked = []

    class Recording(ScriptedEngine):
        def submit(self, ticket, request):
            asked.append(media_of(request))
            super().submit(ticket, request)

    def opener(plan, progress, log):
        script = seeing(respond=look)
        return script(plan, progress, log)[0], Recording(script, "")

    finish(SEEN, opener)
    assert [len(list(same)) for _, same in itertools.groupby(asked)] == [2] * 6


def test_the_time_left_counts_each_picture_once():
    def left(*hashes):
        first, *_ = requests = list(map(asking, hashes))
        eta = Eta(requests)
        eta.finished(0, first, 4)
        eta.seconds = 10
        return eta.seconds_left()

    assert left("a", "b", "c") == pytest.approx(20)
    assert left("a", "a", "a") < 1


def test_a_preview_stores_no_picture_and_goes_by_earlier_runs_with_as_many_tokens():
    def outlined(plan):
        (track,) = preview(plan).tracks
        return track.stored, track.estimate is not None

    assert outlined(replace(SEEN, blank_pictures=True)) == (0, False)
    assert not media.folder().exists()
    run(SEEN)
    assert outlined(replace(SEEN, limit=8)) == (12, True)
    assert outlined(replace(SEEN, limit=8, image_tokens=64)) == (0, False)


@pytest.mark.parametrize("known_weights", [True, False])
def test_a_run_resumes_after_its_pictures_were_pruned(known_weights, lvwb):
    info = {"known_weights": known_weights}
    plan = replace(SEEN, limit=30)
    stopped = interrupt(plan, 40, seeing(respond=look, info=info))
    assert "30 media files" in lvwb("cache", "prune", "--media").out
    script = seeing(respond=look, info=info)
    *_, ending = Run(plan, resumes=stopped.run_id, opener=script)
    assert (ending.result.run_id, ending.result.tracks["seen"].accuracy) == (stopped.run_id, 1)
    rechecked = len(script.answered) - 20
    assert rechecked == 0 if known_weights else rechecked > 0


def test_a_run_with_replies_but_no_finished_picture_is_found_for_resuming():
    stopped = interrupt(Plan(model="tiny", suite="pictures", profile="smoke"), 1, seeing())
    found = find_unfinished()
    assert (found.id, found.done) == (stopped.run_id, 0)


def test_a_run_does_not_resume_under_another_projector():
    stopped = interrupt(SEEN, 4, seeing(respond=look))
    *_, ending = Run(replace(SEEN, mmproj="q8.gguf"), resumes=stopped.run_id, opener=seeing())
    assert isinstance(ending, RunFailed)
    assert "the projector's hash was" in ending.error.cause


def test_the_cache_lists_media_and_keeps_it_while_a_run_is_going(lvwb):
    script = seeing(respond=look, hold_after=1)
    (going := Run(SEEN, opener=script)).start()
    try:
        assert script.holding.wait(60)
        assert "pictures and sound" in lvwb("cache").out
        assert "is running" in lvwb("cache", "prune", "--media", code=1).err
    finally:
        going.cancel()
        going.wait()
    assert len(list(media.folder().iterdir())) == 6


def by_name(plan, progress, log):
    """Opens a model that sees unless it is "blind", and is right only if it is "good"."""
    respond = look if plan.model == "good" else lambda request: said(request, "7")
    script = Script(respond) if plan.model == "blind" else seeing(respond=respond)
    return script(plan, progress, log)


@pytest.mark.parametrize("study_of", [race_study, sweep_study])
def test_a_study_finds_the_model_that_looks_and_leaves_out_one_that_cannot_see(study_of):
    plans = [replace(SEEN, model=name, limit=30) for name in ("poor", "blind", "good")]
    (study := study_of(plans, opener=by_name)).work()
    assert study.finished, study.error
    best = study.summary.runs[0]
    assert best.result.model.input == "good"
    assert all(prediction.media for prediction in best.predictions)
    (failure,) = study.summary.failures
    assert BLIND in failure
