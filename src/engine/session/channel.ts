// JSON messages, with descriptors, over a socket that keeps them apart.
import { closeSync, readFileSync } from 'node:fs';
import { addon } from '../../base/native.js';

const LONGEST_INLINE = 4096;
/** Stands for a longer message, which is in the last descriptor. */
const ATTACHED = '+';

export interface Channel<Sent, Received> {
  /** False if the other end has gone or does not read. The descriptors stay ours to close. */
  send(message: Sent, descriptors?: number[]): boolean;
  onMessage(message: Received, descriptors: number[]): void;
  /** Called if the other end closes first. */
  onClose(): void;
  close(): void;
}

export function openChannel<Sent, Received>(socket: number): Channel<Sent, Received> {
  const native = addon();
  let isOpen = true;

  const watcher = native.watch(socket, () => {
    const received = native.receive(socket);
    if (!received) return;
    const { text, descriptors } = received;
    if (text === '') {
      channel.close();
      channel.onClose();
    } else channel.onMessage(JSON.parse(text === ATTACHED ? takeText(descriptors.pop() as number) : text), descriptors);
  });

  const channel: Channel<Sent, Received> = {
    send(message, descriptors = []) {
      if (!isOpen) return false;
      const bytes = Buffer.from(`${JSON.stringify(message)}\0`);
      if (bytes.length <= LONGEST_INLINE) return native.send(socket, bytes, descriptors);
      const file = native.memoryFile(bytes.subarray(0, -1));
      try {
        return native.send(socket, Buffer.from(`${ATTACHED}\0`), [...descriptors, file]);
      } finally {
        closeSync(file);
      }
    },
    onMessage: () => undefined,
    onClose: () => undefined,
    close() {
      if (!isOpen) return;
      isOpen = false;
      native.unwatch(watcher);
      closeSync(socket);
    },
  };
  return channel;
}

/** Reads a descriptor to its end, and closes it. */
export function takeText(descriptor: number): string {
  try {
    return readFileSync(descriptor, 'utf8');
  } finally {
    closeSync(descriptor);
  }
}
