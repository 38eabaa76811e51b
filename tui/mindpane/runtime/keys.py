"""The one table of keys, so that a key means the same in every pane.

The setting `keys` replaces any of them by id, as in `{"delete": "x"}`.
"""

from textual.binding import Binding
from textual.keys import format_key

# An action's id, then its default keys and its usual title. These first ones work in every pane.
EVERYWHERE = {
    "back": ("escape", "Go back"),
    "command": ("slash", "Type a command"),
    "help": ("question_mark,f1", "Help"),
    "command_palette": ("ctrl+p", "Go to"),
    "next_pane": ("ctrl+n,right_square_bracket,ctrl+pagedown", "Next pane"),
    "previous_pane": ("ctrl+o,left_square_bracket,ctrl+pageup", "Previous pane"),
    "accept_notice": ("ctrl+g", "Accept the offer in a notice"),
    "dismiss_notice": ("ctrl+l", "Dismiss a notice"),
    "interrupt": ("ctrl+c", "Stop the reply"),
    "quit": ("ctrl+q", "Quit"),
    "restore": ("u", "Undo"),
}
KEYS = EVERYWHERE | {
    "confirm": ("ctrl+y", "Say yes to a question"),
    "alternative": ("ctrl+t", "Give a question's other answer"),
    "keep_both": ("ctrl+k", "Keep both sides of a conflict"),
    "new_line": ("ctrl+j,shift+enter", "New line"),
    "earlier": ("ctrl+r", "Search earlier prompts"),
    "open": ("enter", "Open"),
    "resume_outside": ("enter", "Resume in its agent"),
    "go_to": ("enter", "Go to a running session"),
    "filter": ("ctrl+f", "Filter"),
    "save": ("ctrl+s", "Save"),
    "discard": ("ctrl+r", "Discard changes"),
    "new": ("n", "New"),
    "edit": ("e", "Edit"),
    "external": ("E", "$EDITOR"),
    "rename": ("r", "Rename"),
    "delete": ("d,delete", "Delete"),
    "hide": ("d,delete", "Hide"),
    "switch": ("space", "On/off"),
    "pin": ("p", "Pin"),
    "move_up": ("K,shift+up", "Move up"),
    "move_down": ("J,shift+down", "Move down"),
    "fork": ("f", "Fork"),
    "retry": ("R", "Retry"),
    "export": ("x", "Export"),
    "import": ("i", "Import"),
    "copy": ("y", "Copy"),
    "copy_code": ("Y", "Copy code"),
    "next_match": ("greater_than_sign,f3", "Next match"),
    "previous_match": ("less_than_sign,shift+f3", "Previous match"),
    "next_prompt": ("right_curly_bracket,ctrl+down", "Next prompt"),
    "previous_prompt": ("left_curly_bracket,ctrl+up", "Previous prompt"),
    "expand": ("space,right,left", "Expand"),
    "hand_over": ("H", "Hand over"),
    "connect": ("C", "Connect"),
    "archived": ("A", "Archived"),
    "approve": ("a", "Approve"),
    "reveal": ("v", "Reveal"),
    "trim": ("S", "Trim"),
    "test": ("t", "Test"),
    "run": ("g", "Run now"),
    "history": ("h", "History"),
    "blame": ("b", "Blame"),
    "share": ("s", "Share"),
    "unshare": ("s", "Stop sharing"),
    "keep": ("k", "Keep copies"),
    "read": ("o", "Open in Chat"),
    "widen": ("W", "All projects"),
    "narrow": ("W", "This project"),
    "always": ("l", "Always allow"),
    "stop": ("c", "Stop"),
    "view": ("w", "View"),
    "undo": ("z", "Undo"),
    "trash": ("T", "Trash"),
    "empty": ("D", "Empty the trash"),
    "encrypted": ("N", "New encrypted backup"),
    "fix": ("M", "Mend"),
    "enforce": ("G", "Guard"),
    "move": ("V", "Move"),
    "compare": ("equals_sign", "Compare"),
    "draft": ("L", "Have the model write it"),
    "fix_all": ("F", "Fix all"),
    "forget_session": ("X", "Forget session"),
    "dismiss": ("m", "False alarm"),
    "like": ("plus", "Good"),
    "dislike": ("minus", "Unwelcome"),
}

# What a letter asks, by its action's title, where "TITLE {}?" would not say it. {} is the row.
QUESTIONS = {
    "On/off": "Switch {} on or off?",
    "Pin": "Pin or unpin {}?",
    "$EDITOR": "Open {} in $EDITOR?",
    **dict.fromkeys(("Up", "Move up"), "Move {} up?"),
    **dict.fromkeys(("Down", "Move down"), "Move {} down?"),
    "Always": "Change whether this tool of {} may run unasked?",
    "Keep": "Keep this change to {}?",
    "Revert": "Revert this change to {}?",
    "Run now": "Run {} now?",
    "Good": "Mark {} as good?",
    "Unwelcome": "Mark {} as unwelcome?",
    "False alarm": "Mark {} as a false alarm?",
    "Keep copies": "Start or stop keeping copies of {}?",
    "Back up": "Make a backup now?",
    "Fix all": "Apply every fix in the list?",
    "Check again": "Check all files again?",
    "Form now": "Ask the model to form memories from new chats?",
    "Stop": "Stop the work in progress?",
    "Copy the system prompt": "Copy the system prompt to the clipboard?",
}

# Actions that only open or show something, so that a letter may run them at once.
_SHOWING = {
    *("back", "command", "help", "command_palette", "next_pane", "previous_pane", "filter"),
    *("new", "edit", "rename", "export", "import", "encrypted", "empty", "forget_session"),
    *("archived", "reveal", "history", "blame", "view", "trash", "read", "widen"),
    *("narrow", "hand_over", "share"),
    *("next_match", "previous_match", "next_prompt", "previous_prompt", "expand"),
}
_ASKS = Binding.Group("A letter asks first")


def action(name: str, title: str = "", *, show: bool = True, waits: bool | None = None) -> Binding:
    """Bind a key to the method `action_NAME`. With `waits`, a letter waits for the confirm key."""
    keys, usual_title = KEYS[name]
    group = _ASKS if (name not in _SHOWING if waits is None else waits) else None
    return Binding(keys, name, title or usual_title, show=show, id=name, group=group)


def asks_first(binding: Binding) -> bool:
    return binding.group is _ASKS


def key_label(keys: str) -> str:
    """Return how the first of some keys is written on screen."""
    *modifiers, key = keys.split(",")[0].strip().split("+")
    plain = {"enter": "enter", "escape": "esc", "space": "space", "tab": "tab"}
    return "".join("^" if m == "ctrl" else f"{m}+" for m in modifiers) + (
        plain.get(key) or format_key(key)
    )
