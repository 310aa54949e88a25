version: 1
description: Search and read documentation that was built with Sphinx.
tools:
  # Sphinx searches in the browser, so there is no request to make in place of the page load.
  search_docs:
    description: Search the full text of this documentation, in this tab. Gives the 20 best matches, each with a URL for read_docs.
    read_only: true
    parameters:
      query: {description: Words that must all appear, pattern: "[^ ]"}
    steps:
      - navigate: search.html?q=$query
      # Results are drawn best first, and the summary is empty until the last, in any language.
      - wait:
          css: "#search-results :is(.search-summary:not(:empty), ul.search > li:nth-child(20))"
          message: The search did not finish
        timeout: 30
        fresh: false
      - extract:
          list: "#search-results ul.search > li"
          empty: "#search-results:has(ul.search:empty) .search-summary"
          limit: 20
          fields:
            title: ":scope > a"
            url: {css: ":scope > a", attribute: href}
        fresh: false
    examples:
      - input: {query: license}
        expect: "[0].url"
      - input: {query: zqxjzqxj}
        empty: true

  look_up_docs:
    description: Find documented functions, classes, options and terms by a part of their name, such as json.dump. Gives up to 20.
    read_only: true
    parameters:
      name: {description: A part of the name, minLength: 1}
    steps:
      - http:
          url: genindex.html
          # A large index is split by letter, with a link to the whole.
          extract: {list: "a[href='genindex-all.html']", attribute: href, optional: true}
          pick: "[0] || 'genindex.html'"
        as: index
      - http:
          url: $index
          extract:
            list: ".genindextable a[href*='#'][href*='$name' i]"
            empty: "body:has(.genindextable li > a[href*='#'])"
            limit: 20
            fields:
              title: {}
              url: {attribute: href}
    examples:
      - input: {name: a}
        expect: "[0].url"
      - input: {name: zqxjzqxj}
        empty: true

  read_docs:
    description: Read a page of this documentation as text, or one section or definition of it.
    read_only: true
    parameters:
      url: {description: "A URL from a search, or a path such as library/json.html", format: uri-reference}
      anchor: {description: "What follows # in the URL, to read only that part", default: ""}
    steps:
      - http:
          url: $url
          extract: >-
            :is(section, .section)[id='$anchor'], dl:has(> dt[id='$anchor']),
            [role=main]:not(:has(:is(section, .section, dt)[id='$anchor']))
    examples:
      - input: {url: ./}
