import { useLocation } from "preact-iso/router";

type Changes = Record<string, string | undefined>;

/** The URL's query, which holds a page's search and filters so that it can be shared. */
export function useQuery() {
  const { url, path, route } = useLocation();
  const query = new URL(url, location.origin).searchParams;
  const hrefWith = (changes: Changes) => {
    const next = new URLSearchParams(query);
    // A place in one list means nothing in another.
    for (const [name, value] of Object.entries({ after: "", ...changes })) {
      if (value) {
        next.set(name, value);
      } else {
        next.delete(name);
      }
    }
    return next.toString() ? `${path}?${next}` : path;
  };
  return {
    get: (name: string) => query.get(name) ?? "",
    hrefWith,
    /** Adds nothing to the browser's history. */
    set: (changes: Changes) => route(hrefWith(changes), true),
  };
}
