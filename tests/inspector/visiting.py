"""The inspector over plain HTTP."""

import base64
import html
import io
import re
from contextlib import contextmanager

import httpx
from PIL import Image


@contextmanager
def visiting(server, credential=None):
    """A client that has signed in as a browser does. `.seal` is what its forms must carry."""
    with httpx.Client(base_url=f"{server.url}/inspector", trust_env=False) as client:
        home = client.post("/sign-in", data={"credential": credential}, follow_redirects=True)
        client.seal = next(iter(re.findall(r'name="seal" value="(\w+)"', home.text)), "")
        yield client


def found(pattern, response):
    return [html.unescape(text) for text in re.findall(pattern, response.text, re.S)]


def picture(width=60, height=40):
    """A message's part that holds a PNG."""
    file = io.BytesIO()
    Image.new("RGB", (width, height), "teal").save(file, "PNG")
    return image_at("data:image/png;base64," + base64.b64encode(file.getvalue()).decode())


def image_at(url):
    return {"type": "image_url", "image_url": {"url": url}}
