"""The review page and its JSON API. All but the settings and the client need the `server` extra."""
