"""Emoji with a clear sentiment. Public data has few, so examples are varied with these."""

POSITIVE = "😀😃😄😁😊☺🙂😍🥰😘🤩😎😋😌🤗🥳😇😻👍👌👏🙌💪🤘🤙🫶❤🧡💛💚💙💜🤍💖💕💗💓💞♥💯🔥✨🌟⭐🎉🏆🥇✅🐐"
NEGATIVE = "😠😡🤬😤😞😔😟😕🙁☹😣😖😫😩😢😥😓😒🙄😑😬🤢🤮😱😨😰🥴😵👿😾👎🖕💔💩🤡🤦🗑🚮❌⛔🚫"
