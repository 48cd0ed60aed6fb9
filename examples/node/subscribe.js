// Follow a device from Node: npm install, then node subscribe.js [ADDRESS [KEY_FILE]]

import { readFileSync } from "node:fs";
import { Subscriber } from "zeromq";

const [address = "tcp://127.0.0.1:5556", keyFile] = process.argv.slice(2);
const socket = new Subscriber();
if (keyFile) {
  const key = JSON.parse(readFileSync(keyFile, "utf8"));
  socket.curveServerKey = key.device_public;
  socket.curvePublicKey = key.public;
  socket.curveSecretKey = key.secret;
}
socket.subscribe("edgeface/");
socket.connect(address);

for await (const [, body] of socket) {
  const event = JSON.parse(body.toString());
  if (event.type === "identified") console.log(`${event.face.name} is at ${event.camera}`);
  if (event.type === "stranger") console.log(`a stranger is at ${event.camera}`);
}
