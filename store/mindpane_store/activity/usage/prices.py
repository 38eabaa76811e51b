"""What tokens cost, from the prices that genai-prices bundles. Nothing is fetched."""

from __future__ import annotations

from contextlib import suppress
from datetime import UTC, datetime
from decimal import Decimal
from functools import cache
from typing import TYPE_CHECKING

from mindpane_store.model.sessions.message import Usage

if TYPE_CHECKING:
    from genai_prices.types import ModelInfo, Provider


@cache
def _listed(model: str) -> tuple[Provider, ModelInfo] | None:
    """Find a model's prices by its name alone, as `provider:model` or as `maker/model`."""
    from genai_prices.data_snapshot import get_snapshot

    provider, _, rest = model.partition(":")
    spellings = (None, model), (provider, rest), (None, model.rpartition("/")[2])
    for provider_id, name in (*spellings, *([("openrouter", model)] if "/" in model else [])):
        with suppress(LookupError):
            return get_snapshot().find_provider_model(name, None, provider_id, None)
    return None


def context_window(model: str) -> int | None:
    found = _listed(model)
    return found[1].context_window if found else None


def tier_starts(model: str) -> set[int]:
    """Return the sizes of a request's input above which the model costs more."""
    found = _listed(model)
    prices = found[1].prices if found else []
    lists = [dated.prices for dated in prices] if isinstance(prices, list) else [prices]
    rates = (rate for price_list in lists for rate in vars(price_list).values())
    return {tier.start for rate in rates for tier in getattr(rate, "tiers", ())}


def cost(model: str, time: float, requests: int, usage: Usage, hour_cache: int) -> float | None:
    """Return the cost in US dollars of requests of one tier that together used this much."""
    from genai_prices import Usage as Priced

    if not (found := _listed(model)):
        return None
    counts = dict(usage) | {"cache_write_1h_tokens": min(hour_cache, usage.cache_write_tokens)}
    # The tier depends on the size of one request, and within a tier the price is linear.
    mean = {name: round(Decimal(count) / requests, 9) for name, count in counts.items()}
    mean["input_tokens"] += mean["cache_read_tokens"] + mean["cache_write_tokens"]
    provider, listed = found
    when = datetime.fromtimestamp(time, UTC)
    each = listed.calc_price(Priced(**mean), provider, genai_request_timestamp=when)
    return float(each.total_price * requests)
