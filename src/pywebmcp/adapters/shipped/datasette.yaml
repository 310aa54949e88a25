version: 1
description: Browse, search and query the databases of a Datasette.
tools:
  list_databases:
    description: List the databases of this Datasette that you may see.
    read_only: true
    steps:
      - http:
          url: .json
          pick: "values(@)[].{database: name, tables: tables_count, views: views_count}"
    examples:
      - expect: "[0].database"

  list_tables:
    description: List a database's tables and views, with each table's columns, its number of rows and whether it can be searched.
    read_only: true
    parameters:
      database: &database {description: A name from list_databases, minLength: 1}
    steps:
      # Datasette has its own encoding for names in URLs, so each page is asked where its JSON is.
      # Only the end of that link is used, as 0.65 repeats a base_url in it.
      - http:
          url: $database
          extract: &json {css: &link "link[type='application/json+datasette']", attribute: href, pattern: "([^/]+[.]json)"}
        as: path
      - http: $path
        as: found
      - assert: {that: "type(found.tables) == 'array'"}
    output: >-
      [found.tables[?!hidden].{table: name, columns: columns, rows: count, searchable: fts_table != `null`},
      found.views[].{view: name}][]

  read_table:
    description: Read one page of a table's or view's rows, or of those that match a full-text search.
    read_only: true
    parameters:
      database: *database
      table: {description: A name from list_tables, minLength: 1}
      search: {description: Words to find. Only for a searchable table, required: false}
      next: {description: "The last answer's next, for the following page", required: false}
      limit: {type: integer, minimum: 1, maximum: 1000, default: 20}
    steps:
      - http:
          url: $database/$table
          query: {_size: 1, _nofacet: 1, _nosuggest: 1, _nocount: 1}
          extract: {css: *link, attribute: href, pattern: "([^/]+/[^/]+[.]json)"}
        as: path
      - http:
          url: $path
          query: {_shape: objects, _search: $search, _next: $next, _size: $limit, _nofacet: 1, _nosuggest: 1}
        as: found
      - assert: {that: "type(found.rows) == 'array'"}
      # Datasette ignores a search of a table that has no index.
      - assert: {that: "found.query.params.search || !search", message: This table cannot be searched. Use query_database}
    output: "found.{rows: rows, total: filtered_table_rows_count, next: next}"

  query_database:
    description: Run one SQLite SELECT on a database. It cannot write. If the answer is truncated, add a limit and an offset.
    read_only: true
    parameters:
      database: *database
      sql: {description: A SELECT statement, minLength: 1}
    steps:
      - http: {url: $database, query: {sql: select 1}, extract: *json}
        as: path
      - http:
          url: $path
          query: {_shape: objects, sql: $sql}
          accept: [400]
        as: found
      - assert: {that: "!(found.error)", message: "Datasette refused the query: ${found.error}"}
      - assert: {that: "type(found.rows) == 'array'"}
    output: "found.{rows: rows, truncated: truncated}"
