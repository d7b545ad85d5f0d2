"""The known formats, as tables of field names.

A name matches in any letter case and punctuation. Each entry lists dotted paths, best first, with spaces between them.
`marks` recognises a format: alternatives have spaces between them, `&` joins conditions that must all hold, and a
condition is a path that is present or `path==value`.
"""

from typing import Literal, NamedTuple

Markup = Literal["entities", "html", "tabbed"]  # the last is a title, a tab and the body


class Format(NamedTuple):
    """Where a platform keeps each part of a record. The names of `PLAIN` are tried after its own."""

    name: str
    marks: str = ""
    full_text: str = ""  # takes the place of the text when it is filled in
    text: str = ""
    title: str = ""
    id: str = ""
    time: str = ""
    subject: str = ""
    rating: str = ""
    repost_of: str = ""
    originals: str = ""  # a list of the posts that are reposted, found by id
    author: str = ""  # only ever hashed, to tell two writers of the same words apart
    id_prefix: str = ""  # if given, the id is this and the values of all `id` paths, joined by slashes
    markup: Markup | None = None
    text_optional: bool = False  # the platform leaves the field out of a rating without words
    deletes: bool = False
    rated: bool = True  # False where `score` counts votes


PLAIN = Format(
    "plain",
    full_text="full_text",
    text="review_text review_body review_content reviews.text text tweet_text tweet review comment_text body content"
    " message_text comment comments feedback customer_review post_text message post sentence reviews review.text"
    " review.body review.content text.text",
    title="review_title review_headline review_summary reviews.title review.title headline summary title",
    id="record_id review_id review.id reviews.id tweet_id id_str id post_id comment_id message_id feedback_id"
    " status_id uuid",
    time="time review_time review_date review_created_utc reviews.date review.date tweet_created created_at timestamp"
    " date_time date created created_utc created_date create_time published_at published_date posted_at submitted_at"
    " time_created date_posted post_date review.created_at review_timestamp reviewed_at date_of_review date_created"
    " created_on creation_date date_published publish_time date_submitted submission_date tweet_date"
    " at ts updated updated_at",
    subject="subject product product.name product.title brand brand.name company company.name airline hotel hotel.name"
    " restaurant restaurant.name venue business.name app app.name item_reviewed.name product.id product.sku sku"
    " parent_asin asin business.id app.id package_name domain_url business_unit_id",
    rating="rating stars star_rating review_rating.rating_value review.rating review.stars review.score"
    " reviews.rating overall overall_rating score",
    repost_of="repost_of retweet_id retweeted_id",
    author="user_id reviewer_id author_id customer_id consumer_id user_name reviewer_name consumer_name screen_name"
    " author reviewer user customer name",
)

_BLUESKY = Format("Bluesky", id_prefix="at://", id="did commit.collection commit.rkey")
_BLUESKY_POSTS = ("commit.collection==app.bsky.feed.post", "commit.collection==app.bsky.feed.repost")

# The first that matches is taken.
FORMATS = (
    Format(
        "Debezium delete",
        "op==d&before",
        id=" ".join(f"before.{path}" for path in PLAIN.id.split()),
        time="source.ts_ms ts_ms",
        deletes=True,
    ),
    Format("Kafka Connect tombstone", "schema&payload==null", deletes=True),
    Format("Debezium flattened delete", "__deleted==true", deletes=True),  # or a table's own `deleted` flag
    Format(
        "X v1.1 delete",
        "delete.status",
        id="delete.status.id_str delete.status.id",
        time="delete.timestamp_ms",
        deletes=True,
    ),
    Format(
        "X v2 delete",
        "delete.tweet drop.tweet",
        id="delete.tweet.id drop.tweet.id",
        time="delete.event_at drop.event_at",
        deletes=True,
    ),
    Format("Mastodon delete", "event==delete&payload", id="payload.id payload", deletes=True),
    Format("Trustpilot delete", "eventName==service-review-deleted", deletes=True),
    _BLUESKY._replace(
        marks=" ".join(f"{post}&commit.operation==delete" for post in _BLUESKY_POSTS), time="time_us", deletes=True
    ),
    _BLUESKY._replace(
        marks=" ".join(_BLUESKY_POSTS),
        text="commit.record.text",
        time="commit.record.createdAt time_us",
        repost_of="commit.record.subject.uri",
        text_optional=True,
    ),
    Format(
        "Bluesky search",
        "uri&cid&record.text",
        text="record.text",
        id="uri",
        time="record.createdAt indexedAt",
    ),
    Format(
        "X",
        "id_str tweet_id retweeted_status extended_tweet retweet_count edit_history_tweet_ids matching_rules"
        " note_tweet referenced_tweets public_metrics possibly_sensitive retweeted_status.id data.text&data.id",
        full_text="retweeted_status.extended_tweet.full_text retweeted_status.full_text retweeted_status.text"
        " referenced_tweets.type=retweeted.note_tweet.text referenced_tweets.type=retweeted.text"
        " extended_tweet.full_text note_tweet.text raw_content",
        time="created_at timestamp_ms",
        subject="subject matching_rules.0.tag",
        repost_of="retweeted_status.id_str retweeted_status.id referenced_tweets.type=retweeted.id",
        originals="includes.tweets",
        markup="entities",
    ),
    Format(
        "Mastodon",
        "content&spoiler_text content&reblog content&account.acct",
        full_text="reblog.content",
        text="content",
        title="reblog.spoiler_text spoiler_text",
        repost_of="reblog.id",
        markup="html",
    ),
    Format(
        "Amazon",
        "asin&reviewerID asin&overall asin&unixReviewTime parent_asin&rating asin&user_id"
        " marketplace&review_headline product_id&helpfulness_numerator",
        time="unixReviewTime timestamp sort_timestamp",
        subject="subject parent_asin asin",
        markup="html",
        text_optional=True,
    ),
    Format("Reddit post", "subreddit&selftext", text="selftext", markup="entities", rated=False),
    Format(
        "Reddit comment", "subreddit score&ups score&upvote_ratio score&num_comments", markup="entities", rated=False
    ),
    Format("Google Play Console", "review_submit_date_and_time", time="review_submit_date_and_time"),
    Format(
        "Google Play API",
        "comments.0.userComment",
        text="comments.0.userComment.text",
        time="comments.0.userComment.lastModified.seconds",
        rating="comments.0.userComment.starRating",
        markup="tabbed",
    ),
    Format(
        "App Store Connect",
        "type==customerReviews type==user-reviews attributes.reviewerNickname",
        text="attributes.body attributes.review",
        title="attributes.title",
        time="attributes.createdDate attributes.date",
        rating="attributes.rating",
    ),
    Format("Google Business Profile", "review_id&star_rating&create_time&reviewer", text_optional=True),
    Format("App Store feed", "im:rating", text="content.label", rating="im:rating"),
    Format(
        "Trustpilot",
        "consumer&stars consumer&dates businessUnit",
        time="createdAt dates.publishedDate",
        subject="subject businessUnit.displayName businessUnit.identifyingName businessUnit.id",
    ),
)

# What a message without a text is, if it is no record by design.
NOTICES = {
    "keep-alive": "type==heartbeat type==ping type==keep-alive type==keepalive type==keep_alive heartbeat",
    "rate-notice": "limit.track",
    "like": "commit.collection==app.bsky.feed.like delete.favorite type==like event==favorite",
    "notice": "did&kind warning.code disconnect.code scrub_geo status_withheld user_withheld friends.0 friends_str.0"
    " errors.0.title meta.result_count==0 withheld.tweet undrop.tweet tweet_edit user_delete user_undelete"
    " user_protect user_unprotect user_suspend user_unsuspend user_profile_modification"
    " stream&event op==t&source op==m&source",
}


class Envelope(NamedTuple):
    """A wrapper around the record's own fields, which may be JSON inside a string."""

    marks: str
    content: str
    holds_text: bool = False  # or a bare text


# Opened in this order, each at most once, and only while the message has no text of its own.
ENVELOPES = (
    Envelope("schema.type==string", "payload", holds_text=True),  # Kafka Connect's lines of a file
    Envelope("payload", "payload"),  # Kafka Connect, Mastodon's stream
    Envelope("op&after", "after"),  # Debezium
    Envelope("data", "data"),  # X v2, CloudEvents
    Envelope("tweet.id_str", "tweet"),  # X's archive of an account
    Envelope("eventName&eventData", "eventData"),  # Trustpilot
)

# Where an API's answer keeps its list of records.
PAGES = (
    "data data.reviews result.reviews reviews product_reviews statuses tweets posts feed.entry events results items"
    " records"
)

# Single-field objects that only give a value's type: Avro's JSON unions, MongoDB's exports, the App Store feed.
WRAPPERS = frozenset(
    ["string", "long", "int", "double", "float", "$oid", "$date", "$numberLong", "$numberInt", "$numberDouble", "label"]
)
