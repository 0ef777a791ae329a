// Drives two replicas of the support agent with the class that is behind `useChat`.
// Arguments: the replicas' URLs, and that of the test's controls.
import assert from "node:assert/strict";
import { setTimeout as sleep } from "node:timers/promises";
import {
  AbstractChat,
  DefaultChatTransport,
  lastAssistantMessageIsCompleteWithApprovalResponses,
  validateUIMessages,
} from "ai";

const [first, second, controls] = process.argv.slice(2);
const other = (replica) => (replica === first ? second : first);
const post = async (url) => {
  const response = await fetch(url, { method: "POST" });
  assert.ok(response.ok, `${url}: ${response.status}`);
  return response.status === 204 ? null : response.json();
};
const pauseAt = (text) => post(`${controls}/pause?at=${encodeURIComponent(text)}`);
const goOn = () => post(`${controls}/pause`);

class Chat extends AbstractChat {
  constructor(id, replica, messages = []) {
    const state = {
      status: "ready",
      messages,
      pushMessage: (message) => state.messages.push(structuredClone(message)),
      popMessage: () => state.messages.pop(),
      replaceMessage: (at, message) => (state.messages[at] = structuredClone(message)),
      snapshot: (thing) => structuredClone(thing),
    };
    const transport = new DefaultChatTransport({
      api: "/users/7/chats",
      fetch: (path, request) => fetch(this.replica + path, request),
    });
    const sendAutomaticallyWhen = lastAssistantMessageIsCompleteWithApprovalResponses;
    super({ id, state, transport, sendAutomaticallyWhen });
    this.replica = replica;
  }

  static async load(id, replica) {
    const messages = await (await fetch(`${replica}/users/7/chats/${id}`)).json();
    return new Chat(id, replica, await validateUIMessages({ messages }));
  }

  get text() {
    return this.lastMessage?.parts.findLast((part) => part.type === "text")?.text;
  }

  async shows(text) {
    for (const deadline = Date.now() + 60_000; this.text !== text; await sleep(10)) {
      assert.ok(Date.now() < deadline, `${this.id} shows "${this.text}", not "${text}"`);
    }
  }

  async equalsItsHistory() {
    const stored = await Chat.load(this.id, this.replica);
    assert.equal(this.error, undefined);
    assert.deepEqual(visible(this.messages), visible(stored.messages));
    console.log(`${this.id}: ${this.text}`);
  }
}

const visible = (messages) =>
  messages.map(({ id, role, parts }) => ({
    id: role === "assistant" && id, // A user's message has the client's own id until it is loaded.
    role,
    parts: parts.map(({ type, text, toolCallId, state, input, output }) =>
      toolCallId ? { type, toolCallId, state, input, output } : { type, text },
    ),
  }));

async function reconnects() {
  const chat = new Chat("reconnect", first);
  await chat.sendMessage({ text: "Reserve 2 trail" });
  await pauseAt("Once upon");
  const sending = chat.sendMessage({ text: "A story" });
  await chat.shows("Once upon");
  await chat.stop(); // This only drops the connection.
  await sending;
  chat.replica = second;
  const reloaded = await Chat.load(chat.id, second);
  const resuming = Promise.all([chat.resumeStream(), reloaded.resumeStream()]);
  await pauseAt("Once upon a time");
  await chat.shows("Once upon a time");
  await goOn();
  await resuming;
  await chat.equalsItsHistory();
  await reloaded.equalsItsHistory();
}

async function stops() {
  const chat = new Chat("stop", first);
  await pauseAt("Once upon");
  const sending = chat.sendMessage({ text: "A story" });
  await chat.shows("Once upon");
  await post(`${second}/users/7/chats/stop/stop`);
  await sending;
  await goOn();
  await chat.equalsItsHistory();
}

async function approves() {
  const asking = new Chat("approve", first);
  await asking.sendMessage({ text: "Refund order 1042" });
  await asking.equalsItsHistory();
  const chat = await Chat.load(asking.id, second);
  await pauseAt("Refunded order");
  await chat.addToolApprovalResponse({ id: chat.lastMessage.parts.at(-1).approval.id, approved: true });
  await chat.shows("Refunded order");
  const reloaded = await Chat.load(chat.id, first);
  const resuming = reloaded.resumeStream();
  await reloaded.shows("Refunded order");
  await goOn();
  await resuming;
  while (chat.status === "streaming") await sleep(10);
  await chat.equalsItsHistory();
  await reloaded.equalsItsHistory();
}

// One client is connected to the replica that dies, and one to the replica that takes over.
async function outlivesAKill() {
  const chat = new Chat("kill", first);
  await pauseAt("Reserved 1 of");
  const sending = chat.sendMessage({ text: "Reserve 1 trail" });
  await chat.shows("Reserved 1 of");
  const watcher = await Chat.load(chat.id, second);
  const watching = watcher.resumeStream();
  await watcher.shows("Reserved 1 of");
  const killed = await post(`${controls}/kill`);
  await goOn();
  const cutOff = killed === first ? chat : watcher;
  await (killed === first ? sending : watching);
  assert.equal(cutOff.status, "error");
  cutOff.replica = other(killed);
  await Promise.all([cutOff.resumeStream(), sending, watching]);
  await chat.equalsItsHistory();
  await watcher.equalsItsHistory();
}

for (const scenario of [reconnects, stops, approves, outlivesAKill]) await scenario();
