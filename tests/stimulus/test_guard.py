from hypothesis import given, settings
from hypothesis import strategies as st

from occipita.stimulus.guard import Guard, SceneRequest
from occipita.stimulus.scene import WARNING, Scene
from occipita.stimulus.status import Accepted, Escaped, HeartbeatLost

FLICKER = Scene(flicker=True)
ALLOWED = SceneRequest(FLICKER, permissions=1, escapes=0)


def test_the_warning_comes_before_any_flicker():
    guard = Guard()
    guard.receive(SceneRequest(FLICKER, 0, 0), 0.0)
    assert WARNING in guard.scene(0.0).message
    guard.press_enter()
    assert guard.scene(0.0) == FLICKER
    assert guard.take_statuses() == [Accepted()]


def test_only_a_permission_that_knows_of_the_escape_undoes_it():
    guard = Guard()
    guard.receive(ALLOWED, 0.0)
    guard.press_escape()
    guard.press_enter()
    guard.receive(SceneRequest(FLICKER, permissions=2, escapes=0), 0.0)
    assert not guard.scene(0.0).flickers
    assert guard.take_statuses() == [Escaped()]
    guard.receive(SceneRequest(FLICKER, permissions=3, escapes=1), 0.0)
    assert guard.scene(0.0).flickers


def test_a_silent_second_blanks_and_escape_then_gives_the_screen_back():
    guard = Guard()
    guard.receive(ALLOWED, 0.0)
    assert guard.scene(0.99).flickers
    assert not guard.scene(1.01).squares
    assert not guard.scene(1.02).hidden
    assert guard.take_statuses() == [HeartbeatLost()]
    guard.press_escape()
    assert guard.scene(1.03).hidden


@settings(max_examples=200, derandomize=True, deadline=None)
@given(st.lists(st.sampled_from(["beat", "allow", "enter", "escape", "wait"]), max_size=20))
def test_flicker_always_has_consent_and_a_heartbeat(actions):
    guard, now_s, heard_s = Guard(), 0.0, -10.0
    order, escapes, consent = SceneRequest(FLICKER, 0, 0), 0, False
    for action in actions:
        if action == "allow":
            order, consent = SceneRequest(FLICKER, order.permissions + 1, escapes), True
        if action in ("beat", "allow"):
            guard.receive(order, heard_s := now_s)
        elif action == "enter":
            guard.press_enter()
            consent |= escapes == 0
        elif action == "escape":
            guard.press_escape()
            escapes, consent = escapes + 1, False
        else:
            now_s += 0.6
        assert not guard.scene(now_s).flickers or (consent and now_s - heard_s <= 1)
