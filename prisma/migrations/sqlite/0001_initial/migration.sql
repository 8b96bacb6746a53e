-- CreateTable
CREATE TABLE "Merchant" (
    "id" TEXT NOT NULL PRIMARY KEY,
    "name" TEXT NOT NULL,
    "createdAt" BIGINT NOT NULL
);

-- CreateTable
CREATE TABLE "Person" (
    "id" TEXT NOT NULL PRIMARY KEY,
    "login" TEXT NOT NULL,
    "operator" BOOLEAN NOT NULL,
    "passphraseHash" TEXT
);

-- CreateTable
CREATE TABLE "Membership" (
    "merchantId" TEXT NOT NULL,
    "personId" TEXT NOT NULL,
    "role" TEXT NOT NULL,

    PRIMARY KEY ("merchantId", "personId"),
    CONSTRAINT "Membership_merchantId_fkey" FOREIGN KEY ("merchantId") REFERENCES "Merchant" ("id") ON DELETE RESTRICT ON UPDATE CASCADE,
    CONSTRAINT "Membership_personId_fkey" FOREIGN KEY ("personId") REFERENCES "Person" ("id") ON DELETE RESTRICT ON UPDATE CASCADE
);

-- CreateTable
CREATE TABLE "Identity" (
    "issuer" TEXT NOT NULL,
    "subject" TEXT NOT NULL,
    "personId" TEXT NOT NULL,

    PRIMARY KEY ("issuer", "subject"),
    CONSTRAINT "Identity_personId_fkey" FOREIGN KEY ("personId") REFERENCES "Person" ("id") ON DELETE RESTRICT ON UPDATE CASCADE
);

-- CreateTable
CREATE TABLE "Ticket" (
    "hash" TEXT NOT NULL PRIMARY KEY,
    "kind" TEXT NOT NULL,
    "personId" TEXT NOT NULL,
    "expiresAt" BIGINT NOT NULL,
    CONSTRAINT "Ticket_personId_fkey" FOREIGN KEY ("personId") REFERENCES "Person" ("id") ON DELETE RESTRICT ON UPDATE CASCADE
);

-- CreateTable
CREATE TABLE "Invitation" (
    "id" TEXT NOT NULL PRIMARY KEY,
    "hash" TEXT NOT NULL,
    "merchantId" TEXT NOT NULL,
    "email" TEXT NOT NULL,
    "role" TEXT NOT NULL,
    "expiresAt" BIGINT NOT NULL,
    CONSTRAINT "Invitation_merchantId_fkey" FOREIGN KEY ("merchantId") REFERENCES "Merchant" ("id") ON DELETE RESTRICT ON UPDATE CASCADE
);

-- CreateTable
CREATE TABLE "Grant" (
    "id" TEXT NOT NULL PRIMARY KEY,
    "kind" TEXT NOT NULL,
    "merchantId" TEXT NOT NULL,
    "clientId" TEXT NOT NULL,
    "subject" TEXT NOT NULL,
    "name" TEXT NOT NULL,
    "tier" TEXT NOT NULL,
    "scopes" TEXT NOT NULL,
    "redirectUri" TEXT NOT NULL,
    "secretHash" TEXT,
    "createdAt" BIGINT NOT NULL,
    "expiresAt" BIGINT,
    CONSTRAINT "Grant_merchantId_fkey" FOREIGN KEY ("merchantId") REFERENCES "Merchant" ("id") ON DELETE RESTRICT ON UPDATE CASCADE
);

-- CreateTable
CREATE TABLE "OauthRecord" (
    "model" TEXT NOT NULL,
    "idHash" TEXT NOT NULL,
    "payload" TEXT NOT NULL,
    "familyId" TEXT,
    "spent" INTEGER NOT NULL DEFAULT -1,
    "spentAt" BIGINT,
    "expiresAt" BIGINT NOT NULL,

    PRIMARY KEY ("model", "idHash")
);

-- CreateTable
CREATE TABLE "VaultEntry" (
    "name" TEXT NOT NULL PRIMARY KEY,
    "keyId" TEXT NOT NULL,
    "sealed" TEXT NOT NULL
);

-- CreateTable
CREATE TABLE "Attempt" (
    "key" TEXT NOT NULL PRIMARY KEY,
    "points" INTEGER NOT NULL,
    "expire" DATETIME
);

-- CreateTable
CREATE TABLE "AuditRecord" (
    "seq" INTEGER NOT NULL PRIMARY KEY,
    "at" BIGINT NOT NULL,
    "requestId" TEXT NOT NULL,
    "traceId" TEXT NOT NULL,
    "merchantId" TEXT NOT NULL,
    "clientId" TEXT NOT NULL,
    "subject" TEXT NOT NULL,
    "channel" TEXT NOT NULL,
    "tool" TEXT NOT NULL,
    "arguments" TEXT NOT NULL,
    "decision" TEXT NOT NULL,
    "outcome" TEXT NOT NULL,
    "operationId" TEXT NOT NULL,
    "paypalCalls" TEXT NOT NULL,
    "bytesIn" BIGINT NOT NULL,
    "bytesOut" BIGINT NOT NULL,
    "latencyUs" BIGINT NOT NULL,
    "hash" TEXT NOT NULL
);

-- CreateTable
CREATE TABLE "AuditMark" (
    "name" TEXT NOT NULL PRIMARY KEY,
    "seq" BIGINT NOT NULL,
    "hash" TEXT NOT NULL,
    "seal" TEXT NOT NULL
);

-- CreateTable
CREATE TABLE "AuditIndex" (
    "merchantId" TEXT NOT NULL,
    "block" BIGINT NOT NULL,
    "tool" TEXT NOT NULL,
    "clientId" TEXT NOT NULL,
    "decision" TEXT NOT NULL,
    "outcome" TEXT NOT NULL,
    "firstAt" BIGINT NOT NULL,
    "lastAt" BIGINT NOT NULL,

    PRIMARY KEY ("merchantId", "block", "tool", "clientId", "decision", "outcome")
);

-- CreateTable
CREATE TABLE "AuditActivity" (
    "merchantId" TEXT NOT NULL,
    "at" BIGINT NOT NULL,
    "block" BIGINT NOT NULL,
    "calls" INTEGER NOT NULL,
    "refused" INTEGER NOT NULL,
    "failed" INTEGER NOT NULL,

    PRIMARY KEY ("merchantId", "at", "block")
);

-- CreateTable
CREATE TABLE "Product" (
    "merchantId" TEXT NOT NULL,
    "id" TEXT NOT NULL,
    "version" INTEGER NOT NULL,
    "identity" TEXT NOT NULL,
    "nameKey" TEXT NOT NULL,
    "words" TEXT NOT NULL,
    "offeredIn" TEXT NOT NULL,
    "document" TEXT NOT NULL,

    PRIMARY KEY ("merchantId", "id")
);

-- CreateTable
CREATE TABLE "Checkout" (
    "id" TEXT NOT NULL PRIMARY KEY,
    "merchantId" TEXT NOT NULL,
    "version" INTEGER NOT NULL,
    "orderId" TEXT,
    "createdAt" BIGINT NOT NULL,
    "expiresAt" BIGINT NOT NULL,
    "document" TEXT NOT NULL
);

-- CreateTable
CREATE TABLE "ScriptWrite" (
    "runId" TEXT NOT NULL,
    "slot" TEXT NOT NULL,
    "target" TEXT NOT NULL,
    "operationId" TEXT NOT NULL,
    "expiresAt" BIGINT NOT NULL,

    PRIMARY KEY ("runId", "slot")
);

-- CreateTable
CREATE TABLE "Operation" (
    "id" TEXT NOT NULL PRIMARY KEY,
    "merchantId" TEXT NOT NULL,
    "tool" TEXT NOT NULL,
    "key" TEXT,
    "state" TEXT NOT NULL,
    "version" INTEGER NOT NULL,
    "dueAt" BIGINT,
    "createdAt" BIGINT NOT NULL,
    "updatedAt" BIGINT NOT NULL,
    "detail" TEXT NOT NULL
);

-- CreateTable
CREATE TABLE "LimitCounter" (
    "day" TEXT NOT NULL,
    "merchantId" TEXT NOT NULL,
    "counter" TEXT NOT NULL,
    "used" TEXT NOT NULL,

    PRIMARY KEY ("day", "merchantId", "counter")
);

-- CreateTable
CREATE TABLE "LimitReservation" (
    "id" TEXT NOT NULL PRIMARY KEY,
    "merchantId" TEXT NOT NULL,
    "day" TEXT NOT NULL,
    "amounts" TEXT NOT NULL
);

-- CreateTable
CREATE TABLE "Sequence" (
    "merchantId" TEXT NOT NULL,
    "name" TEXT NOT NULL,
    "last" BIGINT NOT NULL,

    PRIMARY KEY ("merchantId", "name")
);

-- CreateTable
CREATE TABLE "Series" (
    "merchantId" TEXT NOT NULL PRIMARY KEY,
    "code" TEXT NOT NULL
);

-- CreateTable
CREATE TABLE "Preference" (
    "merchantId" TEXT NOT NULL PRIMARY KEY,
    "document" TEXT NOT NULL
);

-- CreateTable
CREATE TABLE "Change" (
    "topic" TEXT NOT NULL PRIMARY KEY,
    "at" BIGINT NOT NULL
);

-- CreateTable
CREATE TABLE "StoreBinding" (
    "name" TEXT NOT NULL PRIMARY KEY,
    "value" TEXT NOT NULL
);

-- CreateTable
CREATE TABLE "FlagCopy" (
    "source" TEXT NOT NULL PRIMARY KEY,
    "json" TEXT NOT NULL
);

-- CreateTable
CREATE TABLE "Payment" (
    "id" TEXT NOT NULL PRIMARY KEY,
    "asset" TEXT NOT NULL,
    "kind" TEXT NOT NULL,
    "state" TEXT NOT NULL,
    "version" INTEGER NOT NULL,
    "payer" TEXT NOT NULL,
    "units" BIGINT NOT NULL,
    "tool" TEXT NOT NULL,
    "day" TEXT NOT NULL,
    "identifierKey" TEXT,
    "collectKey" TEXT,
    "refundSlot" TEXT,
    "result" TEXT,
    "resultAt" BIGINT,
    "heldUntil" BIGINT NOT NULL,
    "dueAt" BIGINT,
    "createdAt" BIGINT NOT NULL,
    "detail" TEXT NOT NULL
);

-- CreateTable
CREATE TABLE "RelayedTransaction" (
    "relayer" TEXT NOT NULL,
    "nonce" INTEGER NOT NULL,
    "to" TEXT NOT NULL,
    "data" TEXT NOT NULL,
    "gas" BIGINT NOT NULL,
    "maxFeePerGas" BIGINT NOT NULL,
    "maxPriorityFeePerGas" BIGINT NOT NULL,
    "paymentIds" TEXT NOT NULL,
    "sentAt" BIGINT NOT NULL,

    PRIMARY KEY ("relayer", "nonce")
);

-- CreateTable
CREATE TABLE "WalletContact" (
    "merchantId" TEXT NOT NULL,
    "nameKey" TEXT NOT NULL,
    "name" TEXT NOT NULL,
    "address" TEXT NOT NULL,
    "addedAt" BIGINT NOT NULL,

    PRIMARY KEY ("merchantId", "nameKey")
);

-- CreateIndex
CREATE UNIQUE INDEX "Person_login_key" ON "Person"("login");

-- CreateIndex
CREATE INDEX "Membership_personId_idx" ON "Membership"("personId");

-- CreateIndex
CREATE INDEX "Identity_personId_idx" ON "Identity"("personId");

-- CreateIndex
CREATE INDEX "Ticket_personId_idx" ON "Ticket"("personId");

-- CreateIndex
CREATE INDEX "Ticket_expiresAt_idx" ON "Ticket"("expiresAt");

-- CreateIndex
CREATE UNIQUE INDEX "Invitation_hash_key" ON "Invitation"("hash");

-- CreateIndex
CREATE INDEX "Invitation_merchantId_idx" ON "Invitation"("merchantId");

-- CreateIndex
CREATE INDEX "Invitation_expiresAt_idx" ON "Invitation"("expiresAt");

-- CreateIndex
CREATE UNIQUE INDEX "Grant_secretHash_key" ON "Grant"("secretHash");

-- CreateIndex
CREATE INDEX "Grant_expiresAt_idx" ON "Grant"("expiresAt");

-- CreateIndex
CREATE UNIQUE INDEX "Grant_merchantId_clientId_subject_key" ON "Grant"("merchantId", "clientId", "subject");

-- CreateIndex
CREATE INDEX "OauthRecord_familyId_idx" ON "OauthRecord"("familyId");

-- CreateIndex
CREATE INDEX "OauthRecord_expiresAt_idx" ON "OauthRecord"("expiresAt");

-- CreateIndex
CREATE INDEX "AuditIndex_block_idx" ON "AuditIndex"("block");

-- CreateIndex
CREATE INDEX "AuditActivity_block_idx" ON "AuditActivity"("block");

-- CreateIndex
CREATE INDEX "Product_merchantId_nameKey_idx" ON "Product"("merchantId", "nameKey");

-- CreateIndex
CREATE UNIQUE INDEX "Product_merchantId_identity_key" ON "Product"("merchantId", "identity");

-- CreateIndex
CREATE INDEX "Checkout_merchantId_orderId_idx" ON "Checkout"("merchantId", "orderId");

-- CreateIndex
CREATE INDEX "Checkout_merchantId_createdAt_idx" ON "Checkout"("merchantId", "createdAt");

-- CreateIndex
CREATE INDEX "Checkout_expiresAt_idx" ON "Checkout"("expiresAt");

-- CreateIndex
CREATE INDEX "ScriptWrite_expiresAt_idx" ON "ScriptWrite"("expiresAt");

-- CreateIndex
CREATE UNIQUE INDEX "Operation_key_key" ON "Operation"("key");

-- CreateIndex
CREATE INDEX "Operation_state_merchantId_createdAt_idx" ON "Operation"("state", "merchantId", "createdAt");

-- CreateIndex
CREATE INDEX "Operation_dueAt_idx" ON "Operation"("dueAt");

-- CreateIndex
CREATE INDEX "LimitReservation_day_idx" ON "LimitReservation"("day");

-- CreateIndex
CREATE INDEX "Change_at_idx" ON "Change"("at");

-- CreateIndex
CREATE UNIQUE INDEX "Payment_identifierKey_key" ON "Payment"("identifierKey");

-- CreateIndex
CREATE UNIQUE INDEX "Payment_refundSlot_key" ON "Payment"("refundSlot");

-- CreateIndex
CREATE INDEX "Payment_payer_state_idx" ON "Payment"("payer", "state");

-- CreateIndex
CREATE INDEX "Payment_collectKey_state_idx" ON "Payment"("collectKey", "state");

-- CreateIndex
CREATE INDEX "Payment_state_createdAt_idx" ON "Payment"("state", "createdAt");

-- CreateIndex
CREATE INDEX "Payment_day_asset_kind_tool_state_units_idx" ON "Payment"("day", "asset", "kind", "tool", "state", "units");

-- CreateIndex
CREATE INDEX "Payment_dueAt_idx" ON "Payment"("dueAt");

-- CreateIndex
CREATE INDEX "Payment_resultAt_idx" ON "Payment"("resultAt");
