"""An OAuth provider made with Authlib: discovery, client registration, and the code flow with PKCE."""

from contextlib import contextmanager
from threading import Thread
from types import SimpleNamespace

import flask
from authlib.integrations.flask_oauth2 import AuthorizationServer
from authlib.oauth2.rfc6749 import ClientMixin, grants
from authlib.oauth2.rfc7591 import ClientRegistrationEndpoint
from authlib.oauth2.rfc7636 import CodeChallenge
from werkzeug.serving import make_server


class Client(ClientMixin):
    def __init__(self, id, metadata):
        self.id, self.metadata = id, metadata

    def get_client_id(self):
        return self.id

    def get_allowed_scope(self, scope):
        return scope or ""

    def check_redirect_uri(self, uri):
        return uri in self.metadata["redirect_uris"]

    def check_endpoint_auth_method(self, method, endpoint):
        return method == "none"

    def check_response_type(self, kind):
        return kind == "code"

    def check_grant_type(self, kind):
        return kind == "authorization_code"


class Code(SimpleNamespace):
    def get_redirect_uri(self):
        return self.redirect_uri

    def get_scope(self):
        return self.scope


@contextmanager
def provider(user):
    """Gives its `issuer` and the `tokens` that it has issued. `user` is signed in, and always consents."""
    app, clients, codes, tokens = flask.Flask(__name__), {}, {}, {}
    http = make_server("127.0.0.1", 0, app, threaded=True)
    issuer = f"http://127.0.0.1:{http.port}"
    metadata = {
        "issuer": issuer,
        "authorization_endpoint": f"{issuer}/authorize",
        "token_endpoint": f"{issuer}/token",
        "registration_endpoint": f"{issuer}/register",
        "response_types_supported": ["code"],
        "grant_types_supported": ["authorization_code", "refresh_token"],
        "code_challenge_methods_supported": ["S256"],
        "token_endpoint_auth_methods_supported": ["none"],
    }

    def save_token(token, request):
        claims = {"sub": request.user, "aud": request.form["resource"], "scope": token.get("scope")}
        tokens[token["access_token"]] = claims

    class CodeGrant(grants.AuthorizationCodeGrant):
        TOKEN_ENDPOINT_AUTH_METHODS = ("none",)

        def save_authorization_code(self, code, request):
            codes[code] = Code(**request.payload.data, code=code, user=request.user)

        def query_authorization_code(self, code, client):
            return codes.get(code)

        def delete_authorization_code(self, code):
            del codes[code.code]

        def authenticate_user(self, code):
            return code.user

    class Registration(ClientRegistrationEndpoint):
        def authenticate_token(self, request):
            return True

        def get_server_metadata(self):
            return metadata

        def save_client(self, info, client_metadata, request):
            return clients.setdefault(info["client_id"], Client(info["client_id"], client_metadata))

    server = AuthorizationServer(app, clients.get, save_token)
    server.register_grant(CodeGrant, [CodeChallenge()])
    server.register_endpoint(Registration)

    def authorize():
        grant = server.get_consent_grant(end_user=user)
        return server.create_authorization_response(grant_user=user, grant=grant)

    def register():
        return server.create_endpoint_response(Registration.ENDPOINT_NAME)

    app.get("/.well-known/oauth-authorization-server")(lambda: metadata)
    app.get("/authorize")(authorize)
    app.post("/register")(register)
    app.post("/token")(server.create_token_response)
    Thread(target=http.serve_forever, args=(0.01,), daemon=True).start()
    try:
        yield SimpleNamespace(issuer=issuer, tokens=tokens)
    finally:
        http.shutdown()
