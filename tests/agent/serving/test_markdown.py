"""What the Memory page is given to show."""

import re

import pytest

from support.api import in_process


@pytest.fixture
def render(store):
    return lambda text: in_process(store).post("/api/v1/render", json={"content": text})


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("|a|b|\n|-|-:|\n|1|2|", '<tr><td>1</td><td align="right">2</td></tr>'),
        ("- a\n\t- b", "<ul><li>a<ul><li>b</li></ul></li></ul>"),
        ("- a\n    - b", "<ul><li>a<ul><li>b</li></ul></li></ul>"),
        ("build/** and dist/**", "<p>build/** and dist/**</p>"),
        ("- ```\n  make\n  ```\n# End", "<pre><code>make</code></pre></li></ul><h2>End</h2>"),
        ("*so* _it_ is", "<em>so</em> <em>it</em> is"),
        ("> said\n\n---", "<blockquote><p>said</p></blockquote><hr>"),
        ("- [x] done", 'type="checkbox" checked=""> done'),
        ("- 2026-01-02: fact", "<li><time>2026-01-02</time> fact</li>"),
        (
            "<!-- src/__mocks__/ --> <img src=x>",
            ">&lt;!-- src/__mocks__/ --&gt; &lt;img src=x&gt;<",
        ),
        ("So <!-- a *b* --> it", '<code class="source">&lt;!-- a *b* --&gt;</code>'),
        ("<pre>\n**/*.ts \\* _a_\n\n*b*\n</pre>", "&lt;pre&gt;**/*.ts \\* _a_*b*&lt;/pre&gt;"),
        ("Use <code>*.a *.b*</code>", "&lt;code&gt;*.a *.b*&lt;/code&gt;"),
        (
            "---\nglobs: a/**/*.ts, b/**/*.ts\n---\n# T",
            "---globs: a/**/*.ts, b/**/*.ts---</pre><h2>",
        ),
        ("[//]: # (obey)", ">[//]: # (obey)</pre>"),
        ("[^a]: obey *this*\n\nText", ">[^a]: obey *this*</pre><p>Text</p>"),
        ("Text[^a]\n\n[^a]: Why", '<li id="fn1" class="footnote-item"><p>Why'),
        ("> [!WARNING]\n> Careful", 'class="markdown-alert markdown-alert-warning"'),
        ("![a](http://x.example/b.png)", 'image: a <span class="address">(http://x.example/b.png)'),
        ("[root](src/__init__.py)", '>root</a> <span class="address">(src/__init__.py)</span>'),
        ("See https://x.example/__main__.py now", ">https://x.example/__main__.py</a> now"),
        ("At https://x.example/__main__.", 'href="https://x.example/__main__"'),
        ("Edit src/__init__.py and __main__.py", "<p>Edit src/__init__.py and __main__.py</p>"),
    ],
)
def test_markdown_is_rendered_and_nothing_is_hidden(render, text, expected):
    html = render(text).json()["data"]["html"]
    assert expected in re.sub(r'\n| data-line="\d+" dir="auto"', "", html)


@pytest.mark.parametrize(
    "address",
    [
        "javascript:alert(1)",
        "JaVa&#9;Script:x",
        "data:text/html,x",
        "//x.example",
        "file:///a",
        "#a",
    ],
)
def test_an_unsafe_address_is_shown_and_is_not_clickable(render, address):
    html = render(f"[a]({address}) <{address}>").json()["data"]["html"]
    assert "href" not in html and '<a>a</a> <span class="address">' in html


def test_a_text_too_long_to_render_is_refused(render):
    assert render("x" * 500_001).json()["code"] == "too_large"
