import json
from datetime import UTC, datetime

import pytest

from opinionstream.records.record import Deletion, PassedOver, Record

WHEN = datetime(2026, 3, 4, 5, 6, 7, tzinfo=UTC)
ISO, SECONDS, TWEETED = "2026-03-04T05:06:07Z", 1772600767, "Wed Mar 04 05:06:07 +0000 2026"
TEXT = "The strap frays & snaps."
ESCAPED = TEXT.replace("&", "&amp;")
TITLED = f"Flimsy\n{TEXT}"
AUTHOR, REPLY = "Robin Quill", "We are sorry to hear it"
POST = "at://did:plc:abc/app.bsky.feed.post/k1"


def jetstream(operation, collection, **record):
    commit = {"operation": operation, "collection": f"app.bsky.feed.{collection}", "rkey": "k1"}
    commit |= {"record": record} if record else {}
    return {"did": "did:plc:abc", "time_us": SECONDS * 10**6, "kind": "commit", "commit": commit}


def debezium(op, before=None, after=None):
    return {"before": before, "after": after, "op": op, "source": {"table": "reviews"}, "ts_ms": SECONDS * 1000}


STATUS = {"id": "7", "created_at": ISO, "content": f"<p>{ESCAPED}</p>", "reblog": None, "account": {"acct": AUTHOR}}
REVIEW = {"id": "7", "stars": 2, "title": "Flimsy", "text": TEXT, "createdAt": ISO, "consumer": {"name": AUTHOR}}
ROW = {"id": 7, "body": TEXT, "created_at": SECONDS * 10**6}

# fmt: off
RECORDS = {
    "plain": ({"id": 7, "text": TEXT, "time": "2026-03-04T06:06:07+01:00", "subject": "Bag", "rating": 4.5},
              {"subject": "Bag", "rating": 4.5}),
    "Reddit post": ({"id": "7", "subreddit": "bags", "title": "Flimsy", "selftext": ESCAPED, "score": 4,
                     "created_utc": SECONDS, "author": AUTHOR}, {"text": TITLED}),
    "Reddit comment": ({"id": "7", "subreddit": "bags", "body": ESCAPED, "score": 212, "created_utc": SECONDS}, {}),
    "X v1.1 long": ({"id": 7, "id_str": "7", "created_at": TWEETED, "text": "The st…", "user": {"screen_name": AUTHOR},
                     "extended_tweet": {"full_text": ESCAPED}}, {}),
    "X v1.1 extended mode": ({"id_str": "7", "created_at": TWEETED, "full_text": ESCAPED}, {}),
    "X v1.1 retweet": ({"id_str": "7", "created_at": TWEETED, "text": f"RT @{AUTHOR}: The…", "retweeted_status": {
                        "id_str": "3", "text": "The…", "extended_tweet": {"full_text": ESCAPED}}}, {"repost_of": "3"}),
    "X v1.1 quote": ({"id_str": "7", "created_at": TWEETED, "text": ESCAPED, "quoted_status": {"text": "Other"}}, {}),
    "X v2 long": ({"data": {"id": "7", "created_at": ISO, "text": "The…", "note_tweet": {"text": ESCAPED}},
                   "matching_rules": [{"id": "1", "tag": "Bag"}]}, {"subject": "Bag"}),
    "X v2 retweet": ({"data": {"id": "7", "created_at": ISO, "text": "RT @robin: The…", "referenced_tweets": [
                      {"type": "quoted", "id": "2"}, {"type": "retweeted", "id": "3"}]},
                      "includes": {"tweets": [{"id": "2", "text": "Other"}, {"id": "3", "text": ESCAPED}]}},
                     {"repost_of": "3"}),
    "X v2 retweet alone": ({"id": "7", "created_at": ISO, "text": f"RT @robin: {ESCAPED}",
                            "referenced_tweets": [{"type": "retweeted", "id": "3"}]}, {"repost_of": "3"}),
    "X v2 flattened": ({"id": "7", "created_at": ISO, "text": "RT @robin: The…", "referenced_tweets": [
                        {"type": "retweeted", "id": "3", "text": ESCAPED}]}, {"repost_of": "3"}),
    "X v1.1 as columns": ({"id": "7", "created_at": ISO, "text": "RT @robin: The…", "retweeted_status.id": "3",
                           "retweeted_status.full_text": ESCAPED}, {"repost_of": "3"}),
    "X scraper": ({"id": 7, "date": ISO, "rawContent": ESCAPED, "retweetCount": 0}, {}),
    "Bluesky search": ({"uri": POST, "cid": "c", "author": {"handle": AUTHOR},
                        "record": {"text": TEXT, "createdAt": ISO}}, {"record_id": POST}),
    "X archive": ({"tweet": {"id": "7", "id_str": "7", "created_at": TWEETED, "full_text": ESCAPED}}, {}),
    "Bluesky post": (jetstream("create", "post", text=TEXT, createdAt=ISO), {"record_id": POST}),
    "Bluesky repost": (jetstream("create", "repost", subject={"uri": POST}),
                       {"record_id": POST.replace("post", "repost"), "text": "", "repost_of": POST}),
    "Mastodon": (STATUS, {}),
    "Mastodon boost": ({**STATUS, "content": "", "reblog": {**STATUS, "id": "3"}}, {"repost_of": "3"}),
    "Mastodon stream": ({"stream": ["public"], "event": "update", "payload": json.dumps(STATUS)}, {}),
    "Mastodon paragraphs": ({**STATUS, "spoiler_text": "Bags", "content": '<p>One<br />two</p><p>&lt;b&gt; '
                             '<a href="https://example.com/tags/x" rel="tag">#<span>x</span></a></p>'},
                            {"text": "Bags\nOne\ntwo\n\n<b> #x"}),
    "Amazon 2018": ({"overall": 2.0, "reviewerID": "A", "reviewerName": AUTHOR, "asin": "B1", "reviewText": TEXT,
                     "summary": "Two Stars", "unixReviewTime": SECONDS, "reviewTime": "03 4, 2026"},
                    {"record_id": None, "subject": "B1", "rating": 2}),
    "Amazon 2018 without words": ({"overall": 5.0, "asin": "B1", "summary": "Five Stars", "unixReviewTime": SECONDS},
                                  {"record_id": None, "text": "", "subject": "B1", "rating": 5}),
    "Amazon 2023": ({"rating": 2.0, "title": "Flimsy", "text": "[[VIDEOID:0a1b]] I <3 it.<br /><br />a<b &#34;ok&#34;",
                     "asin": "B2", "parent_asin": "B1", "user_id": "U", "timestamp": SECONDS * 1000},
                    {"record_id": None, "text": 'Flimsy\nI <3 it.\n\na<b "ok"', "subject": "B1", "rating": 2}),
    "Amazon 2015": ({"marketplace": "US", "review_id": "7", "product_title": "Bag", "star_rating": "2",
                     "review_headline": "Two Stars", "review_body": f"{ESCAPED}<br />", "review_date": ISO},
                    {"subject": "Bag", "rating": 2}),
    "Yelp API": ({"reviews": [{"id": "7", "text": TEXT, "rating": 2, "time_created": "2026-03-04 05:06:07",
                               "user": {"name": AUTHOR}}], "total": 1}, {"rating": 2}),
    "Yelp": ({"review_id": "7", "user_id": "u", "business_id": "B1", "stars": 2, "text": TEXT,
              "date": "2026-03-04 05:06:07"}, {"subject": "B1", "rating": 2}),
    "Google Play scraper": ({"reviewId": "7", "userName": AUTHOR, "content": TEXT, "score": 2, "replyContent": REPLY,
                             "at": "2026-03-04 05:06:07"}, {"rating": 2}),
    "Google Play Console": ({"Package Name": "com.example.bag", "Review Submit Date and Time": ISO, "Star Rating": "2",
                             "Review Title": "", "Review Text": TEXT, "Developer Reply Text": REPLY},
                            {"record_id": None, "subject": "com.example.bag", "rating": 2}),
    "Google Play API": ({"reviewId": "7", "authorName": AUTHOR, "comments": [
                         {"userComment": {"text": f"\t{TEXT}", "starRating": 2,
                                          "lastModified": {"seconds": str(SECONDS)}}},
                         {"developerComment": {"text": REPLY}}]}, {"rating": 2}),
    "Google Play API title": ({"reviewId": "7", "comments": [{"userComment": {"text": f"Flimsy\t{TEXT}"}}]},
                              {"text": TITLED, "time": None}),
    "App Store Connect": ({"type": "customerReviews", "id": "7", "attributes": {"rating": 2, "title": "Flimsy",
                           "body": TEXT, "reviewerNickname": AUTHOR, "createdDate": "2026-03-03T22:06:07-07:00"}},
                          {"text": TITLED, "rating": 2}),
    "App Store page": ({"type": "user-reviews", "id": "7", "attributes": {"rating": 2, "title": "Flimsy", "date": ISO,
                        "review": TEXT, "developerResponse": {"body": REPLY}}}, {"text": TITLED, "rating": 2}),
    "Google Places": ({"rating": 2, "text": {"text": TEXT, "languageCode": "en"}, "publishTime": ISO},
                      {"record_id": None, "rating": 2}),
    "Google stars alone": ({"reviewId": "7", "reviewer": {"displayName": AUTHOR}, "starRating": "TWO",
                            "createTime": ISO, "reviewReply": {"comment": REPLY}}, {"text": "", "rating": 2}),
    "schema.org": ({"reviewBody": TEXT, "datePublished": ISO, "reviewRating": {"ratingValue": "2"},
                    "itemReviewed": {"name": "Bag"}}, {"record_id": None, "subject": "Bag", "rating": 2}),
    "a shop's webhook": ({"id": "e1", "review": {"id": 7, "body": TEXT, "created_at": ISO, "rating": 2},
                          "product": {"id": 1, "title": "Bag"}}, {"subject": "Bag", "rating": 2}),
    "a subject left out": ({"id": 7, "text": TEXT, "time": ISO, "product": "N/A", "brand": "Bag"}, {"subject": "Bag"}),
    "a message with items": ({"id": 7, "message": TEXT, "time": ISO, "items": [{"size": 1}]}, {}),
    "App Store feed": ({"author": {"name": {"label": AUTHOR}}, "updated": {"label": ISO}, "im:rating": {"label": "2"},
                        "id": {"label": "7"}, "title": {"label": "Flimsy"},
                        "content": {"label": TEXT, "attributes": {"type": "text"}}}, {"text": TITLED, "rating": 2}),
    "Trustpilot": ({**REVIEW, "businessUnit": {"id": "b", "displayName": "Bag"}, "companyReply": {"text": REPLY}},
                   {"text": TITLED, "subject": "Bag", "rating": 2}),
    "Trustpilot webhook": ({"events": [{"eventName": "service-review-created", "eventData": REVIEW}]},
                           {"text": TITLED, "rating": 2}),
    "Kafka Connect": ({"schema": {"type": "struct"}, "payload": ROW}, {}),
    "Kafka Connect line": ({"schema": {"type": "string"}, "payload": TEXT}, {"record_id": None, "time": None}),
    "Debezium update": ({"schema": {}, "payload": debezium("u", {"id": 7, "body": "Old"}, ROW)}, {}),
    "Debezium date": (debezium("c", after={"id": 7, "body": TEXT, "date": 20516}),
                      {"time": datetime(2026, 3, 4, tzinfo=UTC)}),
    "Debezium MongoDB": (debezium("c", after=json.dumps({"_id": {"$oid": "7"}, "text": TEXT,
                                                         "date": {"$date": SECONDS * 1000}})), {}),
    "Avro as JSON": ({"id": {"long": 7}, "text": {"string": TEXT}, "time": {"long": SECONDS * 1000}}, {}),
    "a record with its own data": ({"id": 7, "text": TEXT, "time": ISO, "data": {"id": 1, "text": "Other"}}, {}),
}
# fmt: on


@pytest.mark.parametrize(("message", "differences"), RECORDS.values(), ids=RECORDS)
def test_a_platforms_message_needs_no_options(read, read_saved, message, differences):
    expected = {"record_id": "7", "text": TEXT, "time": WHEN, "subject": None, "rating": None, "repost_of": None}
    expected |= differences
    for record in (read(message), *read_saved("in.jsonl", json.dumps(message))):
        wanted = expected | {"record_id": expected["record_id"] or record.record_id}
        assert {name: getattr(record, name) for name in expected} == wanted
        assert AUTHOR not in repr(record)
        assert REPLY not in repr(record)


@pytest.mark.parametrize(
    ("message", "key", "record_id"),
    [
        (None, b"7", "7"),
        (None, b'{"schema": {}, "payload": {"review_no": 7}}', "7"),
        (None, b'{"shop": 1, "id": 7}', "7"),
        (None, (7).to_bytes(8), "7"),
        ({"schema": None, "payload": None}, b'"7"', "7"),
        (debezium("d", before={"id": 7, "body": TEXT}), None, "7"),
        (debezium("d"), b'{"id": 7}', "7"),
        (debezium("d"), json.dumps({"id": '{"$oid": "7"}'}).encode(), "7"),
        (None, json.dumps({"id": '"7"'}).encode(), "7"),
        ({"id": 7, "text": TEXT, "__deleted": "true"}, None, "7"),
        ({"delete": {"status": {"id": 7, "id_str": "7", "user_id": 1}}}, None, "7"),
        ({"data": {"delete": {"tweet": {"id": "7", "author_id": "1"}, "event_at": ISO}}}, None, "7"),
        ({"stream": ["public"], "event": "delete", "payload": "7"}, None, "7"),
        ({"eventName": "service-review-deleted", "eventData": REVIEW}, None, "7"),
        (jetstream("delete", "post"), None, POST),
    ],
)
def test_a_deletion_names_the_id_that_its_record_had(read, message, key, record_id):
    outcome = read(message, key=key)
    assert isinstance(outcome, Deletion)
    assert outcome.record_id == record_id


@pytest.mark.parametrize(
    ("message", "kind"),
    [
        (b"\r\n", "keep-alive"),
        ({"schema": {}, "payload": {"ts_ms": 1}}, "keep-alive"),
        ({"limit": {"track": 12}}, "rate-notice"),
        (jetstream("create", "like", createdAt=ISO), "like"),
        (jetstream("delete", "like"), "like"),
        ({"did": "did:plc:abc", "kind": "identity", "identity": {"handle": AUTHOR}}, "notice"),
        ({"errors": [{"title": "operational-disconnect"}]}, "notice"),
        (debezium("t"), "notice"),
    ],
)
def test_a_message_that_is_no_record_is_passed_over(read, message, kind):
    assert read(message) == PassedOver(kind)


def test_a_review_is_not_taken_for_a_notice(read):
    assert isinstance(read({"text": TEXT, "type": "like", "limit": {"track": 1}, "deleted": False}), Record)


@pytest.mark.parametrize("name", RECORDS)
def test_a_wrong_text_field_is_never_passed_over(read, name):
    if name != "Kafka Connect line":
        assert read(RECORDS[name][0], text_field="wrong").option == "--text-field"


@pytest.mark.parametrize(
    ("title", "expected"),
    [("Flimsy", TITLED), ("One Star", TEXT), ("The strap frays…", TEXT), (TEXT, TEXT), ("Hm...", f"Hm...\n{TEXT}")],
)
def test_a_title_is_analysed_unless_the_platform_wrote_it(read, title, expected):
    assert read({"title": title, "text": TEXT}).text == expected


def test_a_platforms_excerpt_is_known_though_its_spaces_differ(read):
    assert read({"title": "It frays. Then it ...", "text": "It frays.  Then it snaps."}).text.count("frays") == 1


def test_a_plain_text_is_left_as_it_is(read):
    text = " <b>Fit</b> &amp; finish\0\r\n"
    assert read({"text": text}).text == text


def test_a_companys_reply_does_not_stand_in_for_an_empty_review(read):
    assert read({"review_text": "", "comment": REPLY}).text == ""
