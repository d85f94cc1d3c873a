"""Seeds that are scripts of replies, as peer.h and tokens.c describe them."""

import json

DATE = "Date: Fri, 02 Jan 2026 03:04:05 GMT"


def reply(body, status=200):
    text = json.dumps(body) if isinstance(body, dict) else body
    return f"{status}\n".encode() + (text.encode() if isinstance(text, str) else text)


def script(*pieces):
    return b"\n--\n".join(piece.encode() if isinstance(piece, str) else piece for piece in pieces)


GRANTED = reply({"access_token": "$", "expires_in": 3600})
REFUSED = reply({"error": "invalid_grant", "error_description": "not valid: $"}, 400)


def symbolz():
    names = reply("num_symbols: 1\n0x1 main.f\n0x00A\tg(int, char)\r\n0x2 ??\n0x3 0x3\n"
                  "0xffffffffffffffff last")
    return {"post": names, "get": script(reply("", 405), names, reply("0x190 h\n")),
            "after-zero-byte": reply("0x1 f\0g\n0x2 h\n"),
            "bad-status": reply("0x1 f\n", 404), "bad-page": reply("<html>"),
            "bad-cut-off": script(reply("", 405), names),
            "bad-zero-byte": reply("0x1 f\0g\n"),
            "bad-long-address": reply("0x10000000000000001 f\n")}


def debuginfod(right, other):
    return {"first": reply(right), "second": script(reply("not found", 404), reply(right)),
            "bad-other-build": reply(other), "bad-status": reply(right, 500),
            "bad-page": script(reply("<html>"), reply("")), "bad-cut-off": reply(right[:200])}


def token():
    subject = reply({"token": "$"})
    impersonated = reply({"accessToken": "$", "expireTime": "2026-01-02T04:04:05Z"}, f"200 {DATE}")
    no_quota = reply({"error": {"status": "PERMISSION_DENIED", "message": "$",
                                "details": [{"reason": "USER_PROJECT_DENIED"}]}}, 403)
    renewed = reply({"access_token": "$", "refresh_token": "$", "expires_in": "60"})
    return {
        "user": script("user", GRANTED), "metadata": script("metadata", GRANTED),
        "workforce": script("workforce", renewed, GRANTED),
        "federation": script("federation", subject, GRANTED, impersonated),
        "impersonation": script("impersonation", GRANTED, no_quota, impersonated),
        "bad-login": script("user", REFUSED), "bad-page": script("user", reply("<html>")),
        "bad-clock": script("user", reply({"error": "check iat and exp"}, f"400 {DATE}")),
        "bad-busy": script("metadata", reply("busy", 503)),
        "bad-redirect": script("user", reply("moved $", 302)),
        "bad-renewed": script("workforce", renewed, REFUSED),
        "bad-exchange": script("federation", subject, REFUSED),
        "bad-quota": script("impersonation", GRANTED, no_quota, no_quota),
        "bad-two-lines": script("impersonation", reply({"access_token": "a\r\nb: c"})),
    }


def aws():
    def conversation(session="$", zone="us-east-2b", role="builder", last=GRANTED, **changes):
        keys = {"AccessKeyId": "AKID", "SecretAccessKey": "$", "Token": "$", **changes}
        return script(reply(session), reply(zone), reply(role), reply(keys), last)

    return {
        "role": conversation(), "no-session-token": conversation(Token=None),
        "role-with-path": conversation(role="team/a+b=c,d@e\n"),
        "role-with-query": conversation(role="a?b#c"),
        "bad-no-role": script(reply("$"), reply("us-east-2b"), reply("none for $", 404)),
        "bad-empty": conversation(zone=""), "bad-no-key": conversation(SecretAccessKey=""),
        "bad-session": conversation(session="a\x01b"),
        "bad-short-zone": conversation(zone="b"),
        "bad-zone-with-host": conversation(zone="other.test/b"),
        "bad-zone-page": conversation(zone="<html> </html>"),
        "bad-two-roles": conversation(role="a\nb"),
        "bad-key-id": conversation(AccessKeyId="a\r\nb: c"),
        "bad-token": conversation(Token="a\r\nb: c"),
        "bad-echoed-token": conversation(last=REFUSED),
    }


def executable():
    kind = "urn:ietf:params:oauth:token-type:"
    lasting = {"version": 1, "success": True, "token_type": kind + "jwt", "id_token": "$"}
    live, expired = ({**lasting, "expiration_time": time} for time in (99999999999, 1))
    saml = {"version": 1, "success": True, "token_type": kind + "saml2", "saml_response": "$"}
    failure = {"version": 1, "success": False, "code": "401", "message": "log in"}
    return {
        "jwt": script("none", reply(lasting, 0), GRANTED),
        "saml": script("none", reply(saml, 0), GRANTED),
        "saved": script(json.dumps(live), GRANTED),
        "saved-utf-16": script(json.dumps({**live, "id_token": "t"}).encode("utf-16"), GRANTED),
        "saved-expired": script(json.dumps(expired), reply(live, 0), GRANTED),
        "saved-failure": script(json.dumps(failure), reply(live, 0), GRANTED),
        "saved-cut-off": script(json.dumps(live)[:-1], reply(live, 0), GRANTED),
        "saved-no-expiry": script(json.dumps(lasting), reply(lasting, 0), GRANTED),
        "bad-expired": script("none", reply(expired, 0), GRANTED),
        "bad-exit": script("none", reply(live, 3), GRANTED),
        "bad-failure": script("none", reply(failure, 1)),
        "bad-version": script("none", reply({**live, "version": 2}, 0), GRANTED),
        "bad-type": script("none", reply({**live, "token_type": "other"}, 0), GRANTED),
        "bad-exchange": script("none", reply(live, 0), REFUSED),
    }
