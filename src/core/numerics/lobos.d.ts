// Type declarations for the imported part of lobos, which has none of its own.

declare module "lobos" {
  export class Sobol {
    constructor(dimensions: number, options: { params: string; resolution: number });
    take(count: number): number[][];
  }
}
