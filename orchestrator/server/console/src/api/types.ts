// The API's types, from its OpenAPI document.
import type { paths } from "openapi";

export type Method = "get" | "post" | "put" | "delete";
export type Path<M extends Method> = {
  [P in keyof paths]: paths[P][M] extends { responses: unknown } ? P : never;
}[keyof paths];

type Json<T> = { content: { "application/json": T } };
type Loose<T> = T extends unknown[] ? T : T extends object ? { [K in keyof T]?: Loose<T[K]> } : T;
type Scalar = string | number | boolean;

export type Answer<P extends keyof paths, M extends Method = "get"> = paths[P][M] extends {
  responses: { 200: Json<infer T> } | { 201: Json<infer T> } | { 202: Json<infer T> };
}
  ? T
  : unknown;

export type Body<P extends keyof paths, M extends Method> = paths[P][M] extends {
  requestBody?: Json<infer T>;
}
  ? Loose<T>
  : never;

/** Those of the path and of the query, together. */
export type Arguments<P extends keyof paths, M extends Method = "get"> = paths[P][M] extends {
  parameters: { path?: infer InPath; query?: infer InQuery };
}
  ? Record<NamesOf<InPath>, Scalar> & Partial<Record<NamesOf<InQuery>, Scalar>>
  : never;
type NamesOf<T> = [NonNullable<T>] extends [never] ? never : keyof NonNullable<T>;
