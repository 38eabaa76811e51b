"""What tokens cost, from the prices that genai-prices bundles. Nothing is fetched."""

from __future__ import annotations

import re
from contextlib import suppress
from datetime import UTC, date, datetime
from decimal import Decimal
from functools import cache
from typing import TYPE_CHECKING, NamedTuple

from mindpane_store.model.sessions.message import Usage

if TYPE_CHECKING:
    from genai_prices.types import ModelInfo, Provider

_LOCAL_PROVIDER = r"(ollama(_chat)?|lm[-_ ]?studio|llama[-_.]?cpp|vllm|mlx|local|oss)"
# A provider's free variant, a file of weights, or one of Ollama's tags.
_FREE_MODEL = (
    rf"[:-]free$|\.gguf$|^{_LOCAL_PROVIDER}[:/]"
    r"|:(latest|e?(\dx)?[\d.]+[bm]|i?q\d\w*)(-[\w.-]+)?$"
)
_BEDROCK_MODEL = r"([a-z-]+\.)?[a-z]+\.[a-z]"
_PROVIDERS = {"bedrock": "aws", "vertex": "google", "azure": "azure"}  # By a word of the name.
_STANDARD_TIERS = "", "standard", "default", "auto"
# Multiples of the standard price. genai-prices lists these only as models of OpenRouter.
_UNLISTED_FACTORS = {("opus-4-6", "fast"): 6, ("opus-4-7", "fast"): 6}


class Rate(NamedTuple):
    """What decides a request's prices, apart from its day and its size."""

    model: str
    provider: str = ""
    tier: str = ""


@cache
def _listed(model: str, provider: str = "") -> tuple[Provider, ModelInfo] | None:
    """Find a model's prices at its provider, or else at the one that its name suggests."""
    from genai_prices.data_snapshot import get_snapshot

    prefix, _, rest = model.partition(":")
    last = model.rpartition("/")[2]
    known = next((name for word, name in _PROVIDERS.items() if word in provider), provider)
    spellings = (
        (known, model),
        ("aws" if re.match(_BEDROCK_MODEL, last) else "", last),
        ("google" if "@" in last else "", last),
        (None, model),
        (prefix, rest),
        (None, last),
        ("openrouter" if "/" in model else "", model),
    )
    for provider_id, name in (spelling for spelling in spellings if spelling[0] != ""):
        with suppress(LookupError):
            return get_snapshot().find_provider_model(name, None, provider_id, None)
    return None


def context_window(model: str) -> int | None:
    found = _listed(model)
    return found[1].context_window if found else None


def size_steps(rate: Rate) -> set[int]:
    """Return the sizes of a request's input above which the model costs more."""
    if not (found := _listed(rate.model, rate.provider)):
        return set()
    prices = found[1].prices
    lists = [dated.prices for dated in prices] if isinstance(prices, list) else [prices]
    lists += (variant.prices for variant in found[1].price_variants or ())
    each = (price for price_list in lists for price in vars(price_list).values())
    return {tier.start for price in each for tier in getattr(price, "tiers", ())}


def cost(
    rate: Rate, time: float, requests: int, usage: Usage, hour_cache: int, searches: int = 0
) -> tuple[float | None, str | None]:
    """Price requests of one size step that together used this much.

    Return US dollars, and the name of whatever has no price. A tier that has none is charged at
    the standard price, and named.
    """
    from genai_prices import Usage as Priced

    name = rate.model.lower()
    if name.endswith(("-cloud", ":cloud")):  # Ollama's hosted models are sold by subscription.
        return None, rate.model
    if re.fullmatch(_LOCAL_PROVIDER, rate.provider.lower()) or re.search(_FREE_MODEL, name):
        return 0.0, None
    if not (found := _listed(rate.model, rate.provider)):
        return None, rate.model
    counts = dict(usage) | {"cache_write_1h_tokens": min(hour_cache, usage.cache_write_tokens)}
    # The step depends on the size of one request, and within a step the price is linear.
    mean = {name: round(Decimal(count) / requests, 9) for name, count in counts.items()}
    mean["input_tokens"] += mean["cache_read_tokens"] + mean["cache_write_tokens"]
    provider, listed = found
    when = datetime.fromtimestamp(time, UTC)
    variants = [v for v in listed.price_variants or () if rate.tier in v.when.values()]
    if rate.tier not in _STANDARD_TIERS and variants:  # A tier may be older than its listing.
        first = min(getattr(v.constraint, "start_date", date.min) for v in variants)
        when = max(when, datetime(first.year, first.month, first.day, tzinfo=UTC))
    context = dict.fromkeys(("speed", "service_tier", "processing"), rate.tier)
    each = listed.calc_price(
        Priced(**mean), provider, genai_request_timestamp=when, price_context=context
    )
    factor = None if variants else _UNLISTED_FACTORS.get((listed.id.partition("-")[2], rate.tier))
    is_known = rate.tier in _STANDARD_TIERS or variants or factor
    dollars = float(each.total_price * requests * (factor or 1))
    fee = getattr(listed.get_prices(when), "web_searches_kcount", None) if searches else 0
    if fee is None:
        return dollars, f"{rate.model} (web searches)"
    dollars += float(fee) * searches / 1000
    return dollars, None if is_known else f"{rate.model} ({rate.tier})"
