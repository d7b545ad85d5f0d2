"""Alerts as messages for Slack's incoming webhooks, and for the many services that take the same form."""

import html
from typing import Any
from urllib.parse import urlencode

import aiohttp

from opinionstream.errors import UnavailableError
from opinionstream.trends.events import AlertEvent
from opinionstream.trends.selection import NO_SUBJECT

_TIMEOUT = aiohttp.ClientTimeout(total=10)
_LONGEST_NAME = 100  # Slack refuses a section of more than 3,000 characters


def message(alert: AlertEvent, public_url: str | None) -> dict[str, Any]:
    """Users' words go only where Slack reads no markup, so a review cannot ping a channel or disguise a link."""
    whose = "all subjects" if alert.scope == "all" else alert.subject
    headline = (
        f"Complaints about {alert.theme[:_LONGEST_NAME]} are up{f' for {whose[:_LONGEST_NAME]}' if whose else ''}: "
        f"{alert.negative} since {alert.window_start:%d %b %H:%M} UTC, against {alert.expected:.0f} expected."
    )
    blocks = [_plain(headline), *(_plain(f"“{example.text}”") for example in alert.examples)]
    if public_url:
        query = {"theme": alert.theme, "sentiment": "negative", "from": f"{alert.window_start:%Y-%m-%dT%H:%MZ}"}
        if alert.scope == "subject":
            query["subject"] = alert.subject or NO_SUBJECT
        link = _escape(f"{public_url.rstrip('/')}/texts?{urlencode(query)}")
        if len(link) < 2900:
            blocks.append({"type": "section", "text": {"type": "mrkdwn", "text": f"<{link}|Read the texts>"}})
    return {"text": _escape(headline), "mrkdwn": False, "unfurl_links": False, "unfurl_media": False, "blocks": blocks}


async def post(url: str, body: dict[str, Any]) -> None:
    """Raises UnavailableError, without the address: it is a secret."""
    try:
        async with (
            aiohttp.ClientSession(timeout=_TIMEOUT, trust_env=True) as session,
            session.post(url, json=body, allow_redirects=False) as response,
        ):
            if response.status >= 300:
                raise UnavailableError(f"The webhook answered with status {response.status}.")
    except (aiohttp.ClientError, TimeoutError) as error:
        raise UnavailableError(f"Cannot reach the webhook ({type(error).__name__}).") from None


def _plain(text: str) -> dict[str, Any]:
    return {"type": "section", "text": {"type": "plain_text", "text": _escape(text), "emoji": False}}


def _escape(text: str) -> str:
    return html.escape(text, quote=False)
