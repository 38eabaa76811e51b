"""What Roo Code loads, by its manual."""

from mindpane_store.model.loading.rules import RULE, Place, Rules, commands, on_demand, skills

_IN_A_MODE = on_demand("in the mode that it is named for")

RULES = Rules(
    "Roo Code",
    "roo",
    "~/.roo",
    "",
    ("AGENTS.md", "$/rules/remembered.md"),
    (
        Place("$/rules-*/**", RULE, _IN_A_MODE),
        Place(".roo/rules-*/**", RULE, _IN_A_MODE),
        Place(".roorules-*", RULE, _IN_A_MODE),
        Place("AGENTS.md|AGENT.md"),
        Place("$/rules/**", RULE),
        Place(".roo/rules/**|.roorules|.clinerules", RULE),
        *skills("$/skills", ".roo/skills"),
        *commands("$/commands/*.md", ".roo/commands/*.md"),
    ),
)
