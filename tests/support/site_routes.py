"""Calling a published route without a browser, by the two requests that tools.js makes."""


def call_route(client, tool, input=None, root="", headers=None):
    response = client.post(f"{root}/webmcp/call/{tool}", json=input or {}, headers=headers)
    return follow(client, response, headers) if response.status_code == 300 else response


def follow(client, response, headers=None):
    told = response.json()
    sent = told["headers"] | {"Sec-Fetch-Site": "same-origin"} | (headers or {})
    return client.request(told["method"], response.url.join(told["url"]), headers=sent, content=told["body"])
