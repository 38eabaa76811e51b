"""What Roo Code loads, by its manual."""

from mindpane_store.model.loading.rules import RULE, FileRule, Rules, commands, on_demand, skills

_IN_A_MODE = on_demand("in the mode that it is named for")

RULES = Rules(
    ("AGENTS.md", "$/rules/remembered.md"),
    (
        FileRule("$/rules-*/**", RULE, _IN_A_MODE),
        FileRule(".roo/rules-*/**", RULE, _IN_A_MODE),
        FileRule(".roorules-*", RULE, _IN_A_MODE),
        FileRule("AGENTS.md|AGENT.md"),
        FileRule("$/rules/**", RULE),
        FileRule(".roo/rules/**|.roorules|.clinerules", RULE),
        *skills("$/skills", ".roo/skills"),
        *commands("$/commands/*.md", ".roo/commands/*.md"),
    ),
)
