// The globals of JavaScript for Automation, for a script run by JavaScriptCore's `jsc`. Whatever
// would leave the process goes to osascript.py, one JSON line each way.

{
  const [say, hear] = [print, readline];
  const call = (message) => {
    const escape = (c) => `\\u${c.charCodeAt(0).toString(16).padStart(4, "0")}`;
    say(JSON.stringify(message).replace(/[\u0080-\uffff]/g, escape));
    const line = hear();
    if (!line) quit();
    const { value, error } = JSON.parse(line);
    if (error) throw Object.assign(new Error("Ein Fehler ist aufgetreten."), { errorNumber: error });
    return value;
  };

  const PATH = Symbol("path");
  const COMMANDS = ["running", "activate", "doScript", "keystroke", "close"];

  // As in JXA, building a specifier sends nothing; calling it or assigning to it is one event.
  const specifier = (app, path) =>
    new Proxy(() => {}, {
      get(_, name) {
        if (name === PATH) return path;
        if (name === "byId") return (id) => specifier(app, [...path, { whose: { id } }, 0]);
        if (name === "whose") return (whose) => specifier(app, [...path, { whose }]);
        if (!COMMANDS.includes(name)) return specifier(app, [...path, /^\d+$/.test(name) ? Number(name) : name]);
        return (text, options = {}) => {
          const value = call({ app, verb: name, path: options.in?.[PATH] ?? path, text, using: options.using });
          return name === "doScript" ? specifier(app, value) : value;
        };
      },
      set(_, name, value) {
        call({ app, verb: "set", path, name, value: value[PATH] ?? value });
        return true;
      },
      apply: () => call({ app, verb: "get", path }),
    });

  globalThis.Application = (id) => specifier(id, []);
  globalThis.delay = (seconds) => sleepSeconds(seconds);

  const imported = new Set();
  const UTF8 = 4;
  const frameworks = {
    Foundation: {
      NSUTF8StringEncoding: UTF8,
      NSDate: { date: {} },
      NSRunLoop: { currentRunLoop: { runUntilDate: () => call({ verb: "turn" }) } },
      NSString: { alloc: { initWithDataEncoding: ({ text }, encoding) => ({ text: encoding === UTF8 && text }) } },
      NSFileHandle: {
        fileHandleWithStandardInput: {
          get availableData() {
            const text = call({ verb: "stdin" });
            // The bridge gives an unsigned long as a string.
            return { text, length: String(text.length) };
          },
        },
        fileHandleWithStandardOutput: { writeData: ({ text }) => call({ verb: "stdout", text }) },
      },
    },
    ApplicationServices: { AXIsProcessTrusted: () => call({ verb: "trusted" }) },
  };
  globalThis.ObjC = { import: (name) => imported.add(name), unwrap: ({ text }) => text };
  globalThis.$ = new Proxy(
    (text) => ({ dataUsingEncoding: (encoding) => ({ text: encoding === UTF8 && text }) }),
    { get: (_, name) => [...imported].map((framework) => frameworks[framework][name]).find(Boolean) },
  );
  delete globalThis.print;
  delete globalThis.readline;
}
