import type { Database } from "../database.ts";

export function createFlagCopyStore({ prisma }: Database) {
  return {
    async read(source: string): Promise<string | undefined> {
      return (await prisma.flagCopy.findUnique({ where: { source } }))?.json;
    },
    async write(source: string, json: string): Promise<void> {
      await prisma.flagCopy.upsert({ where: { source }, create: { source, json }, update: { json } });
    },
  };
}
