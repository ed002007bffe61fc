import { expect, test } from "vitest";
import { openTestBroker } from "../../testing/broker";
import { readUsers, UserImport } from ".";

const HASH = `${"A".repeat(86)}==`;
const TWO = [
  { name: "ann", password: 'p,"é' },
  { name: "bob", password: "007" },
];

test.each([
  ["csv", 'name,password\nann,"p,""é"\nbob,007'],
  ["csv", 'Devices\r\n\r\nPassword;User Name;\r\n"p,""é";ann;\r\n;;\r\n007; bob ;\r\n'],
  ["csv", 'name, password\rann, "p,""é"\rname, password\rbob, 007\r'],
  ["csv", 'user\tpassword\nann\t"p,""é"\nbob\t007\n'],
  ["jsonl", '{"name":"ann","password":"p,\\"é","role":null}\r\n\r\n {"username":"bob","password":"007"}'],
])("%s %j gives the same two users", async (format, file) => {
  expect(await readUsers(format, file)).toMatchObject(TWO);
});

test("roles and limits are read", async () => {
  const user = { name: "a", role: "viewer", limits: { connections: 2 } };
  expect(await readUsers("csv", "name,role,connections\na,Viewer,2")).toMatchObject([user]);
  expect(await readUsers("jsonl", JSON.stringify(user))).toMatchObject([user]);
});

test.each([
  ["csv", "ann,hunter2", /Line 1: there is no header/],
  ["csv", "user,hunter2", /Line 1: the title of column 2/],
  ["csv", "name,password\nann,hunter2,x", /Line 2: cell 3/],
  ["csv", "name,password\nann;hunter2", /Line 2: it has no password/],
  ["csv", 'name,password\nann,"hunter2', /Line 2: .*quote/],
  ["csv", "name,password\nann,hunter2 ", /Line 2: .*space/],
  ["csv", "name\nann:hunter2", /Line 2: the name holds a colon/],
  ["csv", "name,role\nann,hunter2", /Line 2: the role/],
  ["csv", "name,connections\nann,1.000", /Line 2: connections/],
  ["csv", "name\nann\n\nann", /Line 4: .*also on line 2/],
  ["csv", `name,password\nann,$6$c2FsdA==$${HASH}`, /Line 2: the password is a hash/],
  ["csv", "name,password\n", /holds no user/],
  ["jsonl", '{"name":"ann","password":"hunter2"', /Line 1: it is not one JSON object/],
  ["jsonl", '{"name":"ann","pasword":"hunter2"}', /Line 1: it has a field/],
  ["jsonl", '{"name":"ann","password":7}', /Line 1: the password must be text/],
  ["mosquitto", "# devices\n\nann:hunter2", /Line 3: the password is not hashed/],
  ["mosquitto", "hunter2", /Line 1: it is not NAME:HASH/],
  ["mosquitto", "ann:$argon2id$v=19$hunter2", /Line 1: only \$6\$ and \$7\$/],
  ["mosquitto", "ann:$7$101$c2FsdA==$hunter2", /Line 1: the hash is cut short/],
  ["mosquitto", `ann:$7$2000000000$c2FsdA==$${HASH}`, /Line 1: .*iterations/],
  ["mosquitto", `ann:$7$0$c2FsdA==$${HASH}`, /Line 1: .*iterations/],
])("%s %j is refused by line, and not quoted", async (format, file, message) => {
  const error = await readUsers(format, file).catch((error) => error);
  expect(error.message).toMatch(message);
  expect(error.message).not.toContain("hunter2");
});

test("a file past the limit is refused", async () => {
  const file = ["name", ...Array.from({ length: 100_001 }, (_, n) => n)].join("\n");
  await expect(readUsers("csv", file)).rejects.toThrow(/only the 100000 users before line 100002/);
});

test("an import stores all or none, and an update keeps what the file does not give", async () => {
  const { access } = await openTestBroker();
  const { users } = access.store;
  const rows = await readUsers("csv", "name,password\nann,1\nbob,2");
  expect(() => new UserImport(access, rows, "refuse")).toThrow(/make an admin first/);
  await access.editor.putUsers([{ name: "admin", role: "admin", password: "x" }]);

  const overtaken = new UserImport(access, rows, "refuse");
  await access.editor.putUsers([{ name: "bob", role: "viewer" }]);
  await expect(overtaken.run(() => {})).rejects.toThrow(/"bob" already exists/);
  const update = new UserImport(access, rows, "update");
  await expect(
    update.run(() => access.identityOfUser("http", "bob").requireCapability("administer")),
  ).rejects.toThrow(/role admin/);
  expect([...users.keys()]).toEqual(["admin", "bob"]);

  const takeover = await readUsers("csv", "name,password,role\nadmin,1,\neve,2,admin\nann,3,");
  expect(new UserImport(access, takeover, "update").admins).toEqual(["admin", "eve"]);

  await update.run(() => {});
  expect(update.counts).toEqual({ created: 1, updated: 1, skipped: 0 });
  expect(users.get("bob")).toMatchObject({ role: "viewer", password: { kind: "scram" } });
});
