openapi: 3.1.0
info:
  title: hotseat
  version: "1"
  description: >-
    What hotseat adds to Heat's API: plans, maps, explanations, failures, evacuation and samples
    for alarms. Each operation's `x-access` is the least role that may call it. Hosts are shown
    to admins alone; for others, `host` and `placements` are left out and a map has no hosts.
servers: [{url: /hotseat/v1}]
security: [{token: []}, {bearer: []}]

paths:
  /caller:
    get:
      operationId: show_caller
      x-access: read
      summary: Who the token says you are.
      responses:
        "200":
          description: The caller, and the cloud on which new stacks are built.
          content:
            application/json:
              schema:
                type: object
                required: [project, user, may_write, is_admin, cloud]
                properties:
                  project: {type: string}
                  user: {type: string}
                  may_write: {type: boolean}
                  is_admin: {type: boolean}
                  cloud: {type: string}
        default: &error {$ref: "#/components/responses/Error"}
  /openapi.json:
    get:
      operationId: show_description
      x-access: read
      summary: This description.
      responses:
        "200": {description: OpenAPI 3.1., content: {application/json: {schema: {type: object}}}}
        default: *error

  /plans:
    post:
      operationId: plan_stack
      x-access: write
      summary: Plan and place a stack, new or not. Nothing is touched.
      requestBody:
        required: true
        content:
          application/json:
            schema:
              type: object
              required: [stack]
              properties:
                stack: {type: string, description: "A name, or an existing stack's id."}
                template: {type: [string, object]}
                template_url: {type: string, description: On an origin that the operator allows.}
                files: {type: object, description: Texts by the names that the template uses.}
                environment: {type: [string, object]}
                environment_files: &names {type: array, items: {type: string}}
                parameters: {type: object}
                existing: {type: boolean, description: Keep whatever is not given.}
                objective: {enum: [spread, pack]}
                rollback: {type: boolean}
      responses:
        "200": {$ref: "#/components/responses/Plan"}
        default: *error
  /operations:
    post:
      operationId: apply_plan
      x-access: write
      summary: Carry out the plan that gave this ticket. 409 if it is no longer the same plan.
      requestBody:
        required: true
        content:
          application/json:
            schema: {type: object, required: [ticket], properties: {ticket: {type: string}}}
      responses:
        "202": {$ref: "#/components/responses/Begun"}
        default: *error

  /stacks:
    get:
      operationId: list_stacks
      x-access: read
      summary: The caller's stacks, oldest first.
      responses:
        "200":
          description: The stacks.
          content:
            application/json:
              schema:
                type: object
                required: [stacks]
                properties:
                  stacks: {type: array, items: &stack {$ref: "#/components/schemas/Stack"}}
        default: *error
  /stacks/{stack}:
    parameters: &of_stack [$ref: "#/components/parameters/Stack"]
    get:
      operationId: show_stack
      x-access: read
      summary: A stack, with its resources at every depth. Hidden values are masked.
      responses:
        "200":
          description: The stack.
          content:
            application/json:
              schema:
                allOf: [*stack]
                required: [parameters, outputs, output_errors, resources]
                properties:
                  resources:
                    type: array
                    items:
                      type: object
                      required: [address, type, status, status_reason, physical_id, needs, retained]
                      properties:
                        host: &maybe_text {type: [string, "null"]}
                        needs: *names
                        endpoints: *names
                        members: {type: array, items: {required: [address, port, name, health]}}
                        health: {type: string}
        default: *error
    delete:
      operationId: delete_stack
      x-access: write
      summary: Begin to delete a stack.
      responses:
        "202": {$ref: "#/components/responses/Begun"}
        default: *error
  /stacks/{stack}/map:
    parameters: *of_stack
    get:
      operationId: map_stack
      x-access: read
      summary: The stack's servers and rules, and the load of every host.
      responses:
        "200": {$ref: "#/components/responses/Map"}
        default: *error
  /stacks/{stack}/events:
    parameters: *of_stack
    get:
      operationId: list_events
      x-access: read
      summary: The latest events, oldest first. Ask again with the last id to follow a stack.
      parameters:
        - {name: after, in: query, schema: {type: integer, minimum: 0, default: 0}}
        - {name: last, in: query, schema: {type: integer, minimum: 0, maximum: 5000, default: 200}}
      responses:
        "200":
          description: The events, and the stack as it was just before they were read.
          content:
            application/json:
              schema:
                type: object
                required: [stack, events]
                properties:
                  stack: *stack
                  events: {type: array, items: {required: [id, time, address, status, reason]}}
        default: *error
  /stacks/{stack}/groups:
    parameters: *of_stack
    get:
      operationId: list_groups
      x-access: read
      summary: Each group's size, now and over time. Only scaling groups have bounds.
      responses:
        "200":
          description: The groups.
          content:
            application/json:
              schema:
                type: object
                required: [groups]
                properties:
                  groups:
                    type: array
                    items:
                      required: [address, type, size, min_size, max_size, history]
                      properties: {history: {type: array, items: {required: [time, size]}}}
        default: *error
  /stacks/{stack}/scaling-plans:
    parameters: *of_stack
    post:
      operationId: plan_scaling
      x-access: write
      summary: Plan another size for a scaling group. Nothing is touched.
      requestBody:
        required: true
        content:
          application/json:
            schema:
              type: object
              required: [group, size]
              properties: {group: {type: string}, size: {type: integer}}
      responses:
        "200": {$ref: "#/components/responses/Plan"}
        default: *error
  /stacks/{stack}/explanation:
    parameters: *of_stack
    get:
      operationId: explain_server
      x-access: admin
      summary: Why a server is on its host, and not on the others.
      parameters: [{name: server, in: query, required: true, schema: {type: string}}]
      responses:
        "200":
          description: As `hotseat explain --json` prints it.
          content:
            application/json:
              schema: {required: [address, host, demand, why, rules, ruled_out, alternatives]}
        default: *error
  /stacks/{stack}/samples:
    parameters: *of_stack
    post:
      operationId: push_sample
      x-access: write
      summary: Add a sample, and evaluate the alarms that read its metric.
      requestBody:
        required: true
        content:
          application/json:
            schema:
              type: object
              required: [metric, value]
              properties:
                metric: {type: string}
                value: {type: number}
                server: {type: string, description: "An address or id; by default, the stack."}
      responses:
        "200":
          description: What each alarm made of it.
          content:
            application/json:
              schema:
                required: [alarms]
                properties:
                  alarms: {type: array, items: {required: [address, state, reason, actions]}}
        default: *error

  /cloud/map:
    get:
      operationId: map_cloud
      x-access: admin
      summary: Every host and every server. A server's group is its stack.
      responses:
        "200": {$ref: "#/components/responses/Map"}
        default: *error
  /cloud/what-if:
    get:
      operationId: what_if
      x-access: admin
      summary: What losing some hosts would do. Without `lose`, the worst loss at each level.
      parameters:
        - {name: lose, in: query, description: "Hosts, racks or zones.", schema: *names}
        - &time_limit {$ref: "#/components/parameters/TimeLimit"}
      responses:
        "200":
          description: As `hotseat what-if --json` prints it.
          content:
            application/json:
              schema:
                oneOf:
                  - $ref: "#/components/schemas/Loss"
                  - required: [worst]
                    properties: {worst: {type: array, items: {$ref: "#/components/schemas/Loss"}}}
        default: *error
  /cloud/evacuation:
    get:
      operationId: plan_evacuation
      x-access: admin
      summary: The moves that would empty some hosts. Nothing is touched.
      parameters:
        - {name: place, in: query, required: true, schema: *names}
        - *time_limit
      responses:
        "200": {$ref: "#/components/responses/Evacuation"}
        default: *error
    post:
      operationId: evacuate
      x-access: admin
      summary: Empty some hosts, and answer when that is done. A 409 says how far it got.
      parameters: [*time_limit]
      requestBody:
        required: true
        content:
          application/json:
            schema:
              type: object
              required: [places]
              properties:
                places: *names
                moves: {type: array, description: As planned. If they now differ none is made.}
                partial: {type: boolean, description: "Move what can be moved, if not all can."}
      responses:
        "200": {$ref: "#/components/responses/Evacuation"}
        default: *error

components:
  securitySchemes:
    token: {type: apiKey, in: header, name: X-Auth-Token}
    bearer: {type: http, scheme: bearer}
  parameters:
    Stack:
      name: stack
      in: path
      required: true
      description: A name or an id. A deleted stack can still be read by its id.
      schema: {type: string}
    TimeLimit:
      name: time_limit
      in: query
      description: Seconds to search.
      schema: {type: integer, minimum: 1, maximum: 300, default: 20}
  responses:
    Error:
      description: In Heat's form.
      content:
        application/json:
          schema:
            type: object
            required: [code, title, error]
            properties: {error: {type: object, required: [type, message]}}
    Begun:
      description: The operation is stored, and runs after this reply.
      content: {application/json: {schema: {required: [stack], properties: {stack: *stack}}}}
    Map:
      description: The map.
      content:
        application/json:
          schema: {required: [map], properties: {map: &map {$ref: "#/components/schemas/Map"}}}
    Plan:
      description: As `hotseat plan --json` prints it, with a map and, if it is placed, a ticket.
      content:
        application/json:
          schema:
            type: object
            required: [stack, status, errors, warnings, notices]
            properties:
              status: {enum: [placed, infeasible, undecided, invalid]}
              errors: &diagnostics {type: array, items: {required: [file, line, message, hint]}}
              warnings: *diagnostics
              notices: *diagnostics
              changes: {type: array, items: {required: [address, action, type, differences, notes]}}
              exists: {type: boolean, description: Whether it updates a stack that is there.}
              destroys: {type: integer, description: How many resources are deleted or replaced.}
              headroom: {type: array, items: {required: [address, size, max_size, reachable]}}
              placements: {type: object, additionalProperties: {type: string}}
              reason: {type: string}
              conflict: *names
              fixes: *names
              map: *map
              ticket: *maybe_text
    Evacuation:
      description: As `hotseat evacuate --json` prints it.
      content:
        application/json:
          schema:
            required: [status, moves, fewest, stuck, reason, conflict]
            properties:
              moves: {type: array, items: {required: [step, server, from, to, why]}}
              stuck: {type: array, items: {required: [server, host, reason]}}
              moved: {type: integer}
  schemas:
    Stack:
      type: object
      required: [name, id, status, status_reason, cloud, project, description, revision]
      properties:
        revision: {type: integer, description: Rises with every change.}
        created_at: *maybe_text
        updated_at: *maybe_text
    Loss:
      type: object
      required: [lose, hosts, servers, majorities_lost, below_min_size, status, placements, fixes]
    Map:
      type: object
      required: [hosts, servers, rules]
      properties:
        hosts:
          type: array
          items:
            required: [name, rack, cluster, zone, enabled, capacity, used, free, server_count]
            properties:
              obstacle:
                type: [string, "null"]
                description: In a refusal, what keeps the first unplaced server from this host.
        servers:
          type: array
          items:
            required: [key, group, demand, mark]
            properties:
              host: *maybe_text
              mark: {enum: [keep, create, update, replace, delete, leave, spare, tried, unplaced]}
        rules:
          type: array
          items: {required: [address, file, line, asks, level, at_fault, servers, count]}
