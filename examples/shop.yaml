openapi: 3.1.0
info: {title: Shop, version: "1.0"}
servers: [{url: "https://shop.example/v1"}]
security: [{token: []}]
paths:
  /orders:
    get:
      operationId: listOrders
      summary: List orders.
      tags: [orders]
      parameters:
        - {name: status, in: query, schema: {type: string, enum: [open, shipped]}}
        - {name: "ids[]", in: query, schema: {type: array, items: {type: integer}}}
      responses:
        "200":
          description: The orders
          content: {application/json: {schema: {type: array, items: {$ref: "#/components/schemas/Order"}}}}
    post:
      operationId: createOrder
      summary: Place an order.
      tags: [orders]
      requestBody:
        required: true
        content: {application/json: {schema: {$ref: "#/components/schemas/Order"}}}
  /orders/{id}:
    parameters: [{name: id, in: path, required: true, schema: {type: integer}}]
    get: {operationId: getOrder, summary: Fetch one order., tags: [orders]}
    patch:
      operationId: updateOrder
      summary: Change an order.
      tags: [orders]
      requestBody:
        content: {application/json: {schema: {properties: {note: {type: [string, "null"]}}}}}
    delete: {operationId: deleteOrder, summary: Delete an order., tags: [orders]}
  /invoices:
    get: {operationId: listInvoices, summary: List invoices., tags: [billing]}
components:
  securitySchemes:
    token: {type: http, scheme: bearer}
  schemas:
    Order:
      type: object
      required: [lines]
      properties:
        id: {type: integer, readOnly: true}
        note: {type: string, maxLength: 200}
        lines:
          type: array
          items:
            type: object
            required: [sku]
            properties: {sku: {type: string}, count: {type: integer, minimum: 1}}
