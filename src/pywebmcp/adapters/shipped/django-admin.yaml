version: 1
description: Search, read and edit objects in a Django admin, as the person who is signed in.
tools:
  list_admin_models:
    description: List the models that you may see in this Django admin, with the app and model that the other tools take.
    read_only: true
    steps:
      - http:
          url: ./
          extract:
            list: "#content-main .module tr[class^=model-]:has(th a)"
            empty: "body.dashboard #content-main > p"
            fields:
              name: th
              app: {css: th a, attribute: href, pattern: "([^/]+)/[^/]+/$"}
              model: {css: th a, attribute: href, pattern: "([^/]+)/$"}
    examples:
      - expect: "[0].app && [0].model"

  search_admin_objects:
    description: Search one model's objects, or list them if there is no query. Gives one page of rows, each with its id.
    read_only: true
    parameters:
      app: &app {description: "The app, such as auth", pattern: "^[^ /.]+$"}
      model: &model {description: "The model, such as user", pattern: "^[^ /.]+$"}
      query: {description: Words for the admin's search box, required: false}
      page: {type: integer, minimum: 1, default: 1}
    steps:
      - http:
          url: $app/$model/
          query: {q: $query, p: $page}
          extract:
            fields:
              searchable: {css: "#searchbar", attribute: name, optional: true}
              page: {css: .paginator .this-page, number: true, optional: true}
              last: {css: .paginator .end, number: true, optional: true}
              columns: {list: "#result_list thead th:not(.action-checkbox-column) .text", optional: true}
              rows:
                list: "#result_list > tbody > tr"
                empty: {css: "#changelist-form:not(:has(tr)) .paginator"}
                fields:
                  id:
                    css: "th a[href*='/change/']"
                    attribute: href
                    pattern: "([^/]+)/change/[^/]*$"
                    optional: true
                  cells: {list: ":scope > :not(.action-checkbox)"}
        as: found
      # The admin ignores a query that it cannot use, and answers a page past the end with the first.
      - assert: {that: "found.searchable || !query", message: This model has no search box. Call again with no query}
      - assert: {that: "page == (found.page || `1`)", message: There is no such page of results}
    output: "{columns: found.columns, rows: found.rows, page: page, pages: found.last || page}"
    examples:
      - input: {app: auth, model: user}
        expect: rows[0].id
      - input: {app: auth, model: user, query: zqxjzqxj}
        expect: rows == `[]`

  read_admin_object:
    description: Read one object's fields, its inline rows and its read-only values. The field names are those that edit_admin_object takes.
    read_only: true
    parameters:
      app: *app
      model: *model
      id: &id {description: The id that search_admin_objects gave, minLength: 1}
    steps:
      - http:
          url: $app/$model/$id/change/
          error: &missing body.dashboard .messagelist .warning
          extract:
            fields:
              name: "body.change-form:has(.form-row) #content > h2"
              single:
                list: >-
                  #content-main :is(textarea, select:not([multiple]), [type=checkbox]:not([value]),
                  input:not([type=checkbox], [type=radio], [type=submit], [type=file], [type=password]))[name]:not(.empty-form *)
                optional: true
                fields: {name: {attribute: name}, value: {}}
              multiple:
                list: "#content-main select[multiple]:not(.empty-form *)"
                optional: true
                fields: {name: {attribute: name}, value: {list: "option[selected]", optional: true}}
              ticked:
                list: "#content-main input[value][checked]:not(.empty-form *)"
                optional: true
                fields: {name: {attribute: name}, value: {attribute: value}}
              read_only:
                list: "#content-main .flex-container:has(> .readonly):not(.empty-form *)"
                optional: true
              read_only_rows:
                list: "#content-main .tabular tr.has_original:has(> td[class^=field-] > p)"
                optional: true
                fields:
                  row: {attribute: id}
                  cells: {list: "td[class^=field-] > p"}
          pick: "{name: name, fields: [single, multiple, ticked][], read_only: read_only, read_only_rows: read_only_rows}"
    examples:
      - input: {app: auth, model: user, id: "1"}
        expect: name

  edit_admin_object:
    description: Change some fields of one object and save it. Its other fields and inline rows keep their values. Read the object first.
    consequential: true
    parameters:
      app: *app
      model: *model
      id: *id
      changes:
        type: object
        description: New values by field name. A checkbox takes true or false, a choice its value or text, and a multiple choice the whole list.
        additionalProperties: {type: [string, number, boolean, array], items: {type: [string, number]}}
    steps:
      - http:
          url: $app/$model/$id/change/
          error: *missing
          extract:
            list: ".submit-row :is([type=submit], .closelink)"
            fields: {name: {attribute: name, optional: true}, text: {}}
        as: buttons
      - assert: {that: "buttons[?name]", message: You may view this object but not change it}
      - http:
          method: POST
          url: $app/$model/$id/change/
          submit: ".submit-row:not(:has(~ .submit-row)) [name=_continue]"
          form: $changes
          extract:
            fields:
              saved: {list: .messagelist .success, optional: true}
              rejected: {css: .errornote, optional: true}
              errors:
                list: ul.errorlist
                optional: true
                fields:
                  field: {attribute: id, pattern: "^id_(.+)_error$", optional: true}
                  problems: {list: li}
        as: answer
      - assert: {that: "!(answer.rejected)", message: "Nothing was saved: ${answer.errors}"}
      - assert: {that: answer.saved, message: The admin did not confirm the save. Read the object to see its state}
    output: "{saved: answer.saved[-1]}"
